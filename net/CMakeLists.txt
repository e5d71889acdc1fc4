berth_library(net LINK berth_base)
target_link_libraries(berth_net PRIVATE OpenSSL::SSL PkgConfig::grpc PkgConfig::httplib)
# It needs the kernel's tcp.h, which clashes with the C library's.
set_source_files_properties(grpc_sockets.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(BUILD_TESTING)
  target_link_libraries(net_test PRIVATE berth_client)
endif()
