berth_library(plugin_api FOLDER api LINK berth_model berth_proto)

add_library(berth_plugins INTERFACE)
foreach(plugin cluster_spread gpu_locality stock strategies volume_topology)
  berth_library(${plugin} OBJECT FOLDER ${plugin} LINK berth_plugin_api)
  target_link_libraries(berth_plugins INTERFACE berth_${plugin})
endforeach()
