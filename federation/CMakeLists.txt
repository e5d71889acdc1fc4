berth_library(policy FOLDER policy LINK berth_engine)
target_link_libraries(berth_policy PRIVATE nlohmann_json::nlohmann_json yaml-cpp)

berth_library(allocator FOLDER allocator LINK berth_policy)
berth_library(planner FOLDER planner LINK berth_allocator berth_offline)
berth_library(lint FOLDER lint LINK berth_planner)
