cmake_minimum_required(VERSION 3.25)
project(PriceList LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
enable_testing()

find_package(Berth REQUIRED)
add_compile_definitions(BERTH_NO_LEGACY_NAMES)
berth_add_plugin(price_list SOURCES price_list.cc ARGS price_list_args.proto TESTS price_list_test.cc)
