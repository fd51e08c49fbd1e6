fleetpulse_library(pipeline
  PUBLIC fleetpulse::state fleetpulse::formats
  PRIVATE absl::btree absl::flat_hash_map absl::node_hash_map fmt::fmt)
