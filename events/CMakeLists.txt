fleetpulse_library(events PRIVATE absl::strings absl::time)
