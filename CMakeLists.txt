cmake_minimum_required(VERSION 3.25)
project(fleetpulse VERSION 0.1.0 LANGUAGES C CXX)

option(FLEETPULSE_BUILD_TESTS "Build the test suites and benchmarks" ON)
option(FLEETPULSE_WERROR "Treat compiler warnings as errors" OFF)
option(FLEETPULSE_FUZZ "Build the libFuzzer target, as scripts/fuzz does" OFF)
option(FLEETPULSE_UNITY "Compile each folder as one unit, which is faster for a whole build" ON)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# A library for each layer, in dependency order. scripts/layers.py checks who includes whom.
fleetpulse_library(base
  PUBLIC absl::flat_hash_map absl::strings fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE absl::time CURL::libcurl PkgConfig::rapidjson simdjson::simdjson spdlog::spdlog)
fleetpulse_library(events PUBLIC fleetpulse::base)
fleetpulse_library(models
  PUBLIC absl::btree fleetpulse::events
  PRIVATE Boost::headers Eigen3::Eigen PkgConfig::xgboost)
fleetpulse_library(simulator PUBLIC fleetpulse::events)
fleetpulse_library(connectors
  PUBLIC fleetpulse::events
  PRIVATE absl::time CURL::libcurl ICU::i18n ICU::uc OpenSSL::SSL PkgConfig::rdkafka PkgConfig::yaml
          simdjson::simdjson Snappy::snappy ZLIB::ZLIB)
fleetpulse_library(state
  PUBLIC fleetpulse::models
  PRIVATE absl::btree absl::node_hash_map RocksDB::rocksdb-shared)
fleetpulse_library(answers PUBLIC fleetpulse::state PRIVATE prometheus-cpp::core)
fleetpulse_library(daemon
  PUBLIC fleetpulse::answers fleetpulse::connectors
  PRIVATE Boost::headers OpenSSL::SSL PkgConfig::systemd prometheus-cpp::core
          tomlplusplus::tomlplusplus ZLIB::ZLIB)

add_executable(fleetpulse)
fleetpulse_sources(fleetpulse GLOB_RECURSE cli)
target_link_libraries(fleetpulse
  PRIVATE fleetpulse_allocator fleetpulse::daemon fleetpulse::simulator CLI11::CLI11)

target_include_directories(fleetpulse_connectors SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_compile_definitions(fleetpulse_daemon PRIVATE FLEETPULSE_VERSION="${PROJECT_VERSION}")
# Fused multiply-add rounds differently, so a seed would give other events on other processors.
target_compile_options(fleetpulse_simulator PRIVATE -ffp-contract=off)
# bench/ replaces this object with another tree walker, so it must be compiled alone.
set_source_files_properties(models/learning/tree_walker.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_subdirectory(daemon/page)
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
