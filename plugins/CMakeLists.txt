berth_library(plugin_api FOLDER api LINK berth_model berth_proto)
berth_library(plugin_testing FOLDER testing LINK berth_plugin_api)
target_compile_options(berth_plugin_testing PRIVATE -O0)

add_library(berth_plugins INTERFACE)

# berth_plugin(FOLDER): builds the folder's code, arguments and tests, and links it into berth.
function(berth_plugin folder)
  berth_library(${folder} OBJECT FOLDER ${folder} LINK berth_plugin_api)
  target_link_libraries(berth_plugins INTERFACE berth_${folder})
  file(GLOB arguments CONFIGURE_DEPENDS ${folder}/*.proto)
  if(arguments)
    berth_args_library(berth_proto_${folder} ${arguments})
    target_link_libraries(berth_${folder} PUBLIC berth_proto_${folder})
    add_dependencies(berth_protos berth_proto_${folder})
  endif()
endfunction()

berth_plugin(cluster_spread)
berth_plugin(gpu_locality)
berth_plugin(stock)
berth_plugin(strategies)
berth_plugin(volume_topology)
