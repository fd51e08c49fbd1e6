fleetpulse_library(reliability PUBLIC fleetpulse::events PRIVATE Boost::headers)
