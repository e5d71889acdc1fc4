berth_library(report FOLDER report LINK berth_host berth_planner berth_members berth_rebalance
  berth_reconcile)
target_link_libraries(berth_report PRIVATE nlohmann_json::nlohmann_json)

berth_library(completion FOLDER completion LINK berth_base)

berth_library(cli LINK berth_admission berth_agent berth_completion berth_controller berth_doctor
  berth_extender berth_report CLI11::CLI11 absl::leak_check)
target_compile_definitions(berth_cli PUBLIC BERTH_VERSION="${PROJECT_VERSION}")

add_executable(berth main.cc)
target_link_libraries(berth PRIVATE berth_cli berth_plugins)
set_target_properties(berth PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
file(CREATE_LINK berth ${PROJECT_BINARY_DIR}/kubectl-berth SYMBOLIC)

# A plugin's library calls the SDK's code in the program that loads it.
set_target_properties(berth PROPERTIES ENABLE_EXPORTS ON
  LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,berth_model,berth_plugin_api")
install(TARGETS berth)
install(FILES ${PROJECT_BINARY_DIR}/kubectl-berth TYPE BIN)
