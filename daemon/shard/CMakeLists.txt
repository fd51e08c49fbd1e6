fleetpulse_library(shard
  PUBLIC fleetpulse::service
  PRIVATE fleetpulse::formats fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB Threads::Threads)
