fleetpulse_test(pipeline
  fleetpulse::pipeline fleetpulse::query fleetpulse::render fleetpulse::simulator
  nlohmann_json::nlohmann_json)
