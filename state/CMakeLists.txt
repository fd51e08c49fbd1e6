fleetpulse_library(state
  PUBLIC fleetpulse::goodput fleetpulse::power
  PRIVATE RocksDB::rocksdb-shared absl::btree absl::flat_hash_map fmt::fmt)
