# benchmark(NAME [more sources...]) builds NAME.cc as a program.
function(benchmark name)
  add_executable(${name} ${name}.cc ${ARGN})
  target_link_libraries(${name} PRIVATE fleetpulse_allocator fleetpulse::daemon fleetpulse::simulator)
endfunction()

benchmark(consume_bench)
benchmark(fleet_events)
benchmark(ingest_bench steady_fleet.cc)
benchmark(lookup_load)
benchmark(power_bench)
benchmark(prediction_bench)
benchmark(retention_bench)

# The daemon, but for how it evaluates trees. The linker prefers this object to the library's.
add_executable(fleetpulse_on_xgboost xgboost_walker.cc $<TARGET_OBJECTS:fleetpulse>)
target_link_libraries(fleetpulse_on_xgboost
  PRIVATE fleetpulse_allocator fleetpulse::daemon fleetpulse::simulator PkgConfig::xgboost)

# What run.py needs.
add_custom_target(bench
  DEPENDS consume_bench fleet_events fleetpulse fleetpulse_on_xgboost ingest_bench lookup_load
  retention_bench)
