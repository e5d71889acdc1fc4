berth_library(model FOLDER model LINK berth_base absl::flat_hash_map absl::int128)

berth_library(decode FOLDER decode LINK berth_model)
target_link_libraries(berth_decode PRIVATE nlohmann_json::nlohmann_json simdjson::simdjson yaml-cpp)
# yaml-cpp declares a Node of its own, which must not meet ours in one unit.
set_source_files_properties(decode/yaml_reader.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

berth_library(client FOLDER client LINK berth_decode)
target_link_libraries(berth_client PRIVATE CURL::libcurl)
