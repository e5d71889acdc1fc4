cmake_minimum_required(VERSION 3.25)
project(MyPlugin LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
enable_testing()

find_package(Berth REQUIRED)
add_compile_definitions(BERTH_NO_LEGACY_NAMES)
berth_add_plugin(my_plugin SOURCES my_plugin.cc ARGS my_plugin_args.proto TESTS my_plugin_test.cc)
