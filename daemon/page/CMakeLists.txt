fleetpulse_library(page PUBLIC fleetpulse::http PRIVATE fleetpulse::render fmt::fmt)
