# Optimising test bodies triples their compile time and gains nothing.
add_compile_options(-O0)

fleetpulse_library(support
  PUBLIC fleetpulse::daemon fleetpulse::simulator GTest::gmock GTest::gtest_main PkgConfig::rdkafka
         PkgConfig::xgboost RocksDB::rocksdb-shared Snappy::snappy ZLIB::ZLIB)

# Each folder with a *_test.cc is one program, run from the project root: models/power gives
# models_power_test.
file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cc)
list(TRANSFORM folders REPLACE "/[^/]*$" "")
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  string(REPLACE / _ name ${folder})
  add_executable(${name}_test)
  fleetpulse_sources(${name}_test GLOB ${folder})
  target_link_libraries(${name}_test PRIVATE fleetpulse::support)
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT TZ=UTC)
endforeach()
