fleetpulse_test(metrics fleetpulse::metrics fleetpulse::pipeline)
