fleetpulse_library(query PUBLIC fleetpulse::runtime fleetpulse::share fleetpulse::state)
