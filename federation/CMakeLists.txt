berth_library(policy FOLDER policy LINK berth_engine nlohmann_json::nlohmann_json)
target_link_libraries(berth_policy PRIVATE yaml-cpp)
# yaml-cpp declares a Node of its own, which must not meet ours in one unit.
set_source_files_properties(policy/to_yaml.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

berth_library(allocator FOLDER allocator LINK berth_policy)
berth_library(planner FOLDER planner LINK berth_allocator berth_offline)
berth_library(lint FOLDER lint LINK berth_planner)
berth_library(admission FOLDER admission LINK berth_lint)
berth_library(members FOLDER members LINK berth_policy berth_client)
berth_library(reconcile FOLDER reconcile LINK berth_lint)
berth_library(controller FOLDER controller LINK berth_reconcile berth_members)
target_link_libraries(berth_controller PRIVATE PkgConfig::prometheus)
