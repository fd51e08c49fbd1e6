cmake_minimum_required(VERSION 3.25)
project(fleetpulse VERSION 0.1.0 LANGUAGES C CXX)

option(FLEETPULSE_BUILD_TESTS "Build the test suites and benchmarks" ON)
option(FLEETPULSE_WERROR "Treat compiler warnings as errors" OFF)
option(FLEETPULSE_FUZZ "Build the libFuzzer target, as scripts/fuzz does" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# In dependency order: a folder links only to folders above it.
add_subdirectory(events)
add_subdirectory(models)
add_subdirectory(simulator)
add_subdirectory(connectors)
add_subdirectory(state)
add_subdirectory(openapi)
add_subdirectory(daemon)
add_subdirectory(packaging)

if(FLEETPULSE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  if(NOT CMAKE_BUILD_TYPE STREQUAL "Sanitize")
    add_subdirectory(bench)
  endif()
endif()

if(FLEETPULSE_FUZZ)
  add_subdirectory(fuzz)
endif()
