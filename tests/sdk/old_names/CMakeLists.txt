cmake_minimum_required(VERSION 3.25)
project(OldNames LANGUAGES CXX)
enable_testing()

find_package(Berth REQUIRED)
berth_add_plugin(old_names SOURCES old_names.cc TESTS old_names_test.cc)
