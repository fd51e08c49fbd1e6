# fleetpulse_library(NAME [PUBLIC deps...] [PRIVATE deps...])
# Builds this folder's sources as fleetpulse::NAME. Includes are spelled from the project root.
function(fleetpulse_library name)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_library(fleetpulse_${name} STATIC ${sources})
  add_library(fleetpulse::${name} ALIAS fleetpulse_${name})
  target_include_directories(fleetpulse_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(fleetpulse_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# fleetpulse_test(NAME deps...)
# Builds this folder's sources as the GoogleTest program NAME_test, run from the project root.
function(fleetpulse_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  # Optimising test bodies triples their compile time and gains nothing.
  target_compile_options(${name}_test PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT TZ=UTC)
endfunction()

# Adds every folder below this one that has a CMakeLists.txt.
function(fleetpulse_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
