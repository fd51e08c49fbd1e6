fleetpulse_library(learning
  PUBLIC absl::flat_hash_map
  PRIVATE Eigen3::Eigen fmt::fmt nlohmann_json::nlohmann_json PkgConfig::xgboost)
