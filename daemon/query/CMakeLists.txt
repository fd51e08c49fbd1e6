fleetpulse_library(query
  PUBLIC fleetpulse::runtime fleetpulse::share fleetpulse::state
  PRIVATE absl::flat_hash_map Threads::Threads)
