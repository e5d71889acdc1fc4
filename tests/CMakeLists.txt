berth_library(test_support FOLDER support
  LINK berth_decode berth_plugin_testing GTest::gmock GTest::gtest_main rapidcheck)
target_compile_options(berth_test_support PRIVATE -O0)

add_subdirectory(bench)
add_subdirectory(fuzz)
