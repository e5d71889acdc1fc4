set(generated ${PROJECT_BINARY_DIR}/generated)
set(stubs pod_resources.pb.cc pod_resources.pb.h pod_resources.grpc.pb.cc pod_resources.grpc.pb.h)
list(TRANSFORM stubs PREPEND ${generated}/agent/)
add_custom_command(
  OUTPUT ${stubs}
  COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR} --cpp_out=${generated} --grpc_out=${generated}
    --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} ${CMAKE_CURRENT_SOURCE_DIR}/pod_resources.proto
  DEPENDS pod_resources.proto)
add_library(berth_proto_kubelet STATIC ${stubs})
target_include_directories(berth_proto_kubelet SYSTEM PUBLIC ${generated})
target_link_libraries(berth_proto_kubelet PUBLIC protobuf::libprotobuf PkgConfig::grpc)
add_dependencies(berth_protos berth_proto_kubelet)

# The model of the GPUs is GpuLocality's, which a program gets by linking berth_plugins.
berth_library(agent LINK berth_client)
target_link_libraries(berth_agent PRIVATE berth_proto_kubelet PkgConfig::prometheus)
