berth_library(base LINK absl::statusor absl::strings absl::time fmt::fmt Threads::Threads)
target_link_libraries(berth_base PRIVATE spdlog::spdlog)
