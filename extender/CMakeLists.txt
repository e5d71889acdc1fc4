berth_library(extender LINK berth_client berth_engine berth_net)
target_link_libraries(berth_extender PRIVATE berth_proto_grpc berth_proto_kube ${GRPC_REFLECTION}
  PkgConfig::prometheus nlohmann_json::nlohmann_json)
