fleetpulse_library(questions
  PUBLIC fleetpulse::config fleetpulse::http fleetpulse::query fleetpulse::render
  PRIVATE fleetpulse::formats fmt::fmt)
