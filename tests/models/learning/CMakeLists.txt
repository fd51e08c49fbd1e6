fleetpulse_test(learning fleetpulse::learning fmt::fmt PkgConfig::xgboost)
