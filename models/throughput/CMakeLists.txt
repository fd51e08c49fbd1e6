fleetpulse_library(throughput
  PUBLIC fleetpulse::learning fleetpulse::models fleetpulse::reliability
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
