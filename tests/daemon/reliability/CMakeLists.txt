fleetpulse_test(reliability
  fleetpulse::pipeline fleetpulse::query fleetpulse::render fleetpulse::simulator
  nlohmann_json::nlohmann_json)
target_sources(reliability_test PRIVATE ../pipeline/driver.cc ../pipeline/untidy_events.cc)
