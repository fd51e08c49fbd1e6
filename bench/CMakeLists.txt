add_executable(ingest_bench ingest_bench.cc steady_fleet.cc)
target_link_libraries(ingest_bench PRIVATE fleetpulse::pipeline fleetpulse::query fmt::fmt)
