option(BERTH_LIBFUZZER "Build the program `fuzzer`; needs clang" OFF)

berth_library(fuzz LINK berth_admission berth_extender)
target_link_libraries(berth_fuzz PRIVATE berth_plugin_testing)

if(BERTH_LIBFUZZER)
  add_executable(fuzzer main.cc)
  target_link_libraries(fuzzer PRIVATE berth_fuzz berth_plugins)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  target_compile_options(berth_fuzz PRIVATE -O0)
endif()
