include(CMakePackageConfigHelpers)

add_library(berth_sdk_testing STATIC
  $<TARGET_OBJECTS:berth_base> $<TARGET_OBJECTS:berth_model> $<TARGET_OBJECTS:berth_plugin_api>
  $<TARGET_OBJECTS:berth_plugin_testing>)
set_target_properties(berth_sdk_testing PROPERTIES LINKER_LANGUAGE CXX)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Berth)
configure_package_config_file(BerthConfig.cmake.in BerthConfig.cmake
  INSTALL_DESTINATION ${package} PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(BerthConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS berth_sdk_testing)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/BerthConfig.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/BerthConfigVersion.cmake ${PROJECT_SOURCE_DIR}/cmake/BerthArgs.cmake
  DESTINATION ${package})
foreach(header ${BERTH_SDK_HEADERS} ${BERTH_SDK_TEST_HEADERS})
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${PROJECT_SOURCE_DIR}/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/berth/${folder})
endforeach()
# The path that what_if.h had in 0.1.0.
file(CONFIGURE OUTPUT rehearsal.h CONTENT "#include \"kube/model/what_if.h\"\n")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/rehearsal.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/berth/kube/model)
install(FILES ${PROJECT_SOURCE_DIR}/proto/plugin.proto DESTINATION ${CMAKE_INSTALL_DATADIR}/berth/proto)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/berth PATTERN __pycache__ EXCLUDE)

# The template and the example are projects of their own. Built here too, they are linted with the rest.
if(BUILD_TESTING)
  file(GLOB sources template/*.cc examples/*/*.cc)
  file(GLOB arguments template/*.proto examples/*/*.proto)
  berth_args_library(berth_proto_sdk ${arguments})
  add_dependencies(berth_protos berth_proto_sdk)
  add_executable(sdk_test ${sources})
  target_link_libraries(sdk_test PRIVATE berth_proto_sdk berth_test_support)
  target_compile_options(sdk_test PRIVATE -O0)
  add_test(NAME sdk COMMAND sdk_test)
endif()
