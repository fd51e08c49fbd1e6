# scripts/fuzz sets the flags that instrument the libraries.
add_link_options(-fsanitize=fuzzer)

add_executable(fuzz_decode decode.cc)
target_link_libraries(fuzz_decode PRIVATE fleetpulse::connectors)

add_executable(fuzz_config config.cc)
target_link_libraries(fuzz_config PRIVATE fleetpulse::daemon)
