# fleetpulse_sources(TARGET GLOB|GLOB_RECURSE FOLDER)
# Gives TARGET the sources of FOLDER. Each folder is compiled as one unit, so that its headers and
# templates are compiled once; names in unnamed namespaces must therefore differ within a folder.
function(fleetpulse_sources target glob folder)
  file(${glob} sources CONFIGURE_DEPENDS ${folder}/*.cc)
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${FLEETPULSE_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH parent)
    cmake_path(GET parent FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# fleetpulse_library(FOLDER [PUBLIC deps...] [PRIVATE deps...])
# Builds all that is below FOLDER as fleetpulse::FOLDER. Includes are spelled from the project root.
function(fleetpulse_library name)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
  add_library(fleetpulse_${name} STATIC)
  add_library(fleetpulse::${name} ALIAS fleetpulse_${name})
  fleetpulse_sources(fleetpulse_${name} GLOB_RECURSE ${name})
  target_include_directories(fleetpulse_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(fleetpulse_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()
