# berth_args_library(TARGET FILE...): compiles a plugin's arguments. NAME.proto is then included as
# "NAME.pb.h".
function(berth_args_library target)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated/${target})
  file(MAKE_DIRECTORY ${generated})
  add_library(${target} STATIC)
  foreach(file ${ARGN})
    cmake_path(ABSOLUTE_PATH file)
    cmake_path(GET file PARENT_PATH folder)
    cmake_path(GET file STEM name)
    add_custom_command(
      OUTPUT ${generated}/${name}.pb.cc ${generated}/${name}.pb.h
      COMMAND protobuf::protoc -I${folder} --cpp_out=${generated} ${file}
      DEPENDS ${file})
    target_sources(${target} PRIVATE ${generated}/${name}.pb.cc)
  endforeach()
  target_include_directories(${target} SYSTEM PUBLIC ${generated})
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF POSITION_INDEPENDENT_CODE ON)
endfunction()
