fleetpulse_library(throughput
  PUBLIC fleetpulse::learning fleetpulse::models
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
