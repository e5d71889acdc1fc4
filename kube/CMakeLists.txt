berth_library(model FOLDER model LINK berth_base absl::flat_hash_map absl::int128)

berth_library(cel FOLDER cel LINK berth_model PkgConfig::re2)

berth_library(decode FOLDER decode LINK berth_cel)
target_link_libraries(berth_decode PRIVATE nlohmann_json::nlohmann_json simdjson::simdjson PkgConfig::yaml
  ZLIB::ZLIB)

berth_library(client FOLDER client LINK berth_decode)
target_link_libraries(berth_client PRIVATE absl::cord berth_proto_kube CURL::libcurl
  nlohmann_json::nlohmann_json)
