fleetpulse_library(predict
  PUBLIC fleetpulse::throughput
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json spdlog::spdlog Threads::Threads)
