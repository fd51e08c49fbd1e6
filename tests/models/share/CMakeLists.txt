fleetpulse_test(share fleetpulse::share)
