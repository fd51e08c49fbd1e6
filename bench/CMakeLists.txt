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
