add_executable(ingest_bench ingest_bench.cc steady_fleet.cc)
target_link_libraries(ingest_bench
  PRIVATE fleetpulse_allocator fleetpulse::pipeline fleetpulse::query fmt::fmt)

add_executable(prediction_bench prediction_bench.cc)
target_link_libraries(prediction_bench
  PRIVATE fleetpulse::pipeline fleetpulse::simulator fleetpulse::throughput fmt::fmt)

add_executable(power_bench power_bench.cc)
target_link_libraries(power_bench PRIVATE fleetpulse::pipeline fleetpulse::query fmt::fmt)

add_executable(retention_bench retention_bench.cc)
target_link_libraries(retention_bench PRIVATE fleetpulse::pipeline fleetpulse::simulator fmt::fmt)

add_executable(fleet_events fleet_events.cc)
target_link_libraries(fleet_events
  PRIVATE fleetpulse_allocator fleetpulse::service fleetpulse::simulator CLI11::CLI11 fmt::fmt)

add_executable(consume_bench consume_bench.cc)
target_link_libraries(consume_bench PRIVATE fleetpulse_allocator fleetpulse::formats fleetpulse::kafka)

add_executable(lookup_load lookup_load.cc)
target_link_libraries(lookup_load PRIVATE fleetpulse::http fmt::fmt)

# The daemon, but for how it evaluates trees. The linker prefers this object to the library's.
add_executable(fleetpulse_on_xgboost xgboost_walker.cc $<TARGET_OBJECTS:fleetpulse>)
target_link_libraries(fleetpulse_on_xgboost PRIVATE fleetpulse_allocator fleetpulse::page
  fleetpulse::service fleetpulse::shard fleetpulse::simulator fmt::fmt PkgConfig::xgboost)

# What run.py needs.
add_custom_target(bench
  DEPENDS consume_bench fleet_events fleetpulse fleetpulse_on_xgboost ingest_bench lookup_load)
