berth_library(extender LINK berth_client berth_engine)
target_link_libraries(berth_extender PRIVATE
  berth_proto_grpc ${GRPC_REFLECTION} OpenSSL::SSL PkgConfig::httplib PkgConfig::prometheus)
# It needs the kernel's tcp.h, which clashes with the C library's.
set_source_files_properties(lent_sockets.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
