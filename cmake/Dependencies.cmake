find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
# Python writes the manual page at build time only.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

find_package(absl REQUIRED)
find_package(Boost 1.74 REQUIRED)
find_package(CLI11 REQUIRED)
# The HTTP client needs a libcurl that was built with OpenSSL.
find_package(CURL 7.87 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(ICU REQUIRED COMPONENTS i18n uc)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 1.1.1 REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(RocksDB REQUIRED)
find_package(simdjson REQUIRED)
find_package(Snappy REQUIRED)
find_package(spdlog REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

pkg_check_modules(rapidjson REQUIRED IMPORTED_TARGET RapidJSON)
pkg_check_modules(rdkafka REQUIRED IMPORTED_TARGET rdkafka)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
# Debian's CMake package for XGBoost names files that it does not ship.
pkg_check_modules(xgboost REQUIRED IMPORTED_TARGET xgboost)

# Ingest is faster on mimalloc than on the C library's allocator. Sanitizers need their own
# allocator, and a build against another prefix does not use Debian's mimalloc.
add_library(fleetpulse_allocator INTERFACE)
find_library(MIMALLOC mimalloc)
if(MIMALLOC AND CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT CMAKE_PREFIX_PATH)
  target_link_libraries(fleetpulse_allocator INTERFACE -Wl,--no-as-needed ${MIMALLOC})
endif()

if(FLEETPULSE_BUILD_TESTS)
  find_package(GTest REQUIRED)
endif()
