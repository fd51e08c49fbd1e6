fleetpulse_test(service fleetpulse::service)
