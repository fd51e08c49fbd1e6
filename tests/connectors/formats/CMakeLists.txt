fleetpulse_test(formats fleetpulse::formats)
