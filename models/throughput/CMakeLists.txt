fleetpulse_library(throughput
  PUBLIC fleetpulse::learning fleetpulse::models fleetpulse::reliability fleetpulse::runtime
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
