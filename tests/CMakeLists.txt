berth_library(test_support FOLDER support
  LINK berth_decode berth_plugin_testing GTest::gmock GTest::gtest_main rapidcheck)
target_compile_options(berth_test_support PRIVATE -O0)

add_executable(decode_alike protobuf/decode_alike.cc)
target_link_libraries(decode_alike PRIVATE berth_client)

add_subdirectory(bench)
add_subdirectory(fuzz)
