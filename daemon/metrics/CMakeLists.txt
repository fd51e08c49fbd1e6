fleetpulse_library(metrics PUBLIC fleetpulse::query PRIVATE prometheus-cpp::core)
