fleetpulse_library(render
  PUBLIC fleetpulse::goodput
  PRIVATE fleetpulse::formats fmt::fmt nlohmann_json::nlohmann_json)
