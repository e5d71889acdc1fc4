berth_library(extender LINK berth_client berth_engine)
target_link_libraries(berth_extender PRIVATE
  berth_proto_grpc ${GRPC_REFLECTION} OpenSSL::SSL PkgConfig::httplib PkgConfig::prometheus)
