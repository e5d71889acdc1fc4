cmake_minimum_required(VERSION 3.25)
project(Cheapest LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Berth REQUIRED)
add_compile_definitions(BERTH_NO_LEGACY_NAMES)
berth_add_plugin(cheapest SOURCES cheapest.cc ARGS cheapest_args.proto)
