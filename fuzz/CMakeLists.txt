# scripts/fuzz sets the flags that instrument the libraries.
add_executable(fuzz_decode decode.cc)
target_link_libraries(fuzz_decode PRIVATE fleetpulse::formats)
target_link_options(fuzz_decode PRIVATE -fsanitize=fuzzer)
