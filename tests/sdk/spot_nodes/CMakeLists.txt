cmake_minimum_required(VERSION 3.25)
project(SpotNodes LANGUAGES CXX)

find_package(Berth REQUIRED)
berth_add_plugin(spot_nodes SOURCES spot_nodes.cc)
