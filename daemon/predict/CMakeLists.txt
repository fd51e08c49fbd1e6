fleetpulse_library(predict
  PUBLIC fleetpulse::inference fleetpulse::throughput
  PRIVATE fleetpulse::formats fleetpulse::query
          fmt::fmt nlohmann_json::nlohmann_json spdlog::spdlog Threads::Threads)
