cmake_minimum_required(VERSION 3.25)
project(NodePrice LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
enable_testing()

find_package(Berth REQUIRED)
berth_add_plugin(node_price SOURCES node_price.cc ARGS node_price_args.proto TESTS node_price_test.cc)
