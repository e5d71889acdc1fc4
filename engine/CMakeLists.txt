set(default_config ${PROJECT_SOURCE_DIR}/profiles/berth.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${default_config})
file(READ ${default_config} default_config_text)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/profiles/berth.yaml.inc
  CONTENT "R\"yaml(@default_config_text@)yaml\"" @ONLY)

berth_library(engine LINK berth_decode berth_plugin_api)
berth_library(offline FOLDER offline LINK berth_engine)
