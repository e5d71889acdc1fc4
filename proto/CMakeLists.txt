set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

# berth_proto(TARGET [GRPC] NAME...): compiles each NAME.proto, to be included as proto/NAME.pb.h.
function(berth_proto target)
  cmake_parse_arguments(ARG "GRPC" "" "" ${ARGN})
  add_library(${target} STATIC)
  foreach(name ${ARG_UNPARSED_ARGUMENTS})
    set(outputs ${generated}/proto/${name}.pb.cc ${generated}/proto/${name}.pb.h)
    set(flags --cpp_out=${generated})
    if(ARG_GRPC)
      list(APPEND outputs ${generated}/proto/${name}.grpc.pb.cc ${generated}/proto/${name}.grpc.pb.h)
      list(APPEND flags --grpc_out=${generated} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
    endif()
    add_custom_command(
      OUTPUT ${outputs}
      COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR} ${flags} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.proto
      DEPENDS ${name}.proto)
    target_sources(${target} PRIVATE ${outputs})
  endforeach()
  target_include_directories(${target} SYSTEM PUBLIC ${generated})
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf $<$<BOOL:${ARG_GRPC}>:PkgConfig::grpc>)
endfunction()

berth_proto(berth_proto config gpu_topology plugin_args stock_args strategy_args)
berth_proto(berth_proto_kube kube_core kube_object)
berth_proto(berth_proto_grpc GRPC extender plugin)

# gRPC's health service brings no descriptors, and reflection needs them.
set(health grpc/health/v1/health)
add_custom_command(
  OUTPUT ${generated}/${health}.pb.cc ${generated}/${health}.pb.h
  COMMAND protobuf::protoc -I${GRPC_PROTO_DIR} --cpp_out=${generated} ${health}.proto)
target_sources(berth_proto_grpc PRIVATE ${generated}/${health}.pb.cc)

set_target_properties(berth_proto berth_proto_kube berth_proto_grpc PROPERTIES UNITY_BUILD OFF)

# All generated headers, which the linter needs.
add_custom_target(berth_protos)
add_dependencies(berth_protos berth_proto berth_proto_kube berth_proto_grpc)
