add_library(berth_options INTERFACE)
target_include_directories(berth_options INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(berth_options SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(berth_options INTERFACE BERTH_NO_LEGACY_NAMES)
# Designated initialisers leave fields out on purpose.
target_compile_options(berth_options INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers
  $<$<BOOL:${BERTH_WERROR}>:-Werror>)

# berth_library(NAME [OBJECT] [FOLDER dir] LINK ...): the .cc files of a folder as berth_NAME, and
# its *_test.cc files as the test program NAME_test.
function(berth_library name)
  cmake_parse_arguments(ARG "OBJECT" "FOLDER" "LINK" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${ARG_FOLDER}/*.cc)
  set(tests ${sources})
  list(FILTER sources EXCLUDE REGEX "(_test|/main)\\.cc$")
  list(FILTER tests INCLUDE REGEX "_test\\.cc$")

  if(ARG_OBJECT)
    # An archive would drop a registration that nothing refers to.
    add_library(berth_${name} OBJECT ${sources})
    target_sources(berth_${name} INTERFACE $<TARGET_OBJECTS:berth_${name}>)
  else()
    add_library(berth_${name} STATIC ${sources})
  endif()
  target_link_libraries(berth_${name} PUBLIC berth_options ${ARG_LINK})

  if(BUILD_TESTING AND tests)
    add_executable(${name}_test ${tests})
    target_link_libraries(${name}_test PRIVATE berth_${name} berth_test_support berth_plugins)
    target_compile_options(${name}_test PRIVATE -O0)
    add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
  endif()
endfunction()
