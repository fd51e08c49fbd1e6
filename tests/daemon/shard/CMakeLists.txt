fleetpulse_test(shard fleetpulse::shard)
