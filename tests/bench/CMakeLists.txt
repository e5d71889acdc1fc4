find_package(benchmark REQUIRED)

add_executable(idle_extender EXCLUDE_FROM_ALL native/idle_extender.cc)
target_link_libraries(idle_extender PRIVATE berth_extender)

add_executable(plan_bench EXCLUDE_FROM_ALL native/plan_bench.cc)
target_link_libraries(plan_bench PRIVATE berth_planner berth_plugin_testing berth_plugins benchmark::benchmark)
