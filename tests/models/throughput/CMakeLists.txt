fleetpulse_test(throughput fleetpulse::throughput)
