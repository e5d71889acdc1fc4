# Compiles a YAML file in, as the string literal in FILE.inc.
function(berth_embed file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
  file(READ ${PROJECT_SOURCE_DIR}/${file} text)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${file}.inc
    CONTENT "R\"yaml(@text@)yaml\"" @ONLY)
endfunction()
berth_embed(profiles/berth.yaml)
berth_embed(engine/offline/pod_kinds.yaml)

berth_library(engine LINK berth_decode berth_plugin_api)
berth_library(offline FOLDER offline LINK berth_engine)
target_link_libraries(berth_offline PRIVATE nlohmann_json::nlohmann_json)
berth_library(rebalance FOLDER rebalance LINK berth_offline)
