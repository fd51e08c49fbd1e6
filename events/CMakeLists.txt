fleetpulse_library(events)
