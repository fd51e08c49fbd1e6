file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(fleetpulse ${sources})
target_link_libraries(fleetpulse PRIVATE fleetpulse_allocator
  fleetpulse::page fleetpulse::service fleetpulse::shard fleetpulse::simulator CLI11::CLI11 fmt::fmt)
set_target_properties(fleetpulse PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
