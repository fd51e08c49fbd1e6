fleetpulse_test(faults
  fleetpulse::service RocksDB::rocksdb-shared absl::flat_hash_map)
