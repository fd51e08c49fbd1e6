fleetpulse_library(learning
  PUBLIC absl::flat_hash_map
  PRIVATE Eigen3::Eigen fmt::fmt PkgConfig::xgboost)
