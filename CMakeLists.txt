cmake_minimum_required(VERSION 3.25)
project(Berth VERSION 0.1.0 LANGUAGES CXX)

option(BERTH_WERROR "Treat compiler warnings as errors" OFF)
include(CTest)
include(GNUInstallDirs)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Dependencies.cmake)
include(cmake/BerthArgs.cmake)
include(cmake/SdkVersion.cmake)
include(cmake/Targets.cmake)

add_subdirectory(base)
add_subdirectory(kube)
add_subdirectory(proto)
add_subdirectory(plugins)
add_subdirectory(engine)
add_subdirectory(host)
add_subdirectory(extender)
add_subdirectory(federation)
add_subdirectory(agent)
add_subdirectory(cli)
add_subdirectory(sdk)

install(DIRECTORY manifests profiles DESTINATION ${CMAKE_INSTALL_DATADIR}/berth)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
