fleetpulse_library(http
  PUBLIC fleetpulse::events
  PRIVATE absl::strings Boost::headers fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
