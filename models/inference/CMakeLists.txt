fleetpulse_library(inference
  PUBLIC fleetpulse::throughput
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
