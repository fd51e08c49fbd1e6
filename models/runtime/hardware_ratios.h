#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <utility>
#include <vector>

#include "models/learning/key.h"

namespace fleetpulse::runtime {

/// How much longer the same job runs on one hardware type than on another. Types are compared only
/// within a family of jobs, such as a workload, so a type that attracts long jobs is not thought
/// slow.
class HardwareRatios {
 public:
  using Key = learning::Key;

  /// Jobs that are expected to do about the same work.
  struct Family {
    Key key = 0;
    Key variant = 0;  ///< Tells apart those of its jobs that differ in size.
  };

  void add(Family family, Key hardware, double runtime_s);

  /// The runtime on `to` over that on `from`: what the variant's runs show, shrunk towards the
  /// family's ratio, which is shrunk towards the fleet's. 1 if nothing has run on both.
  double ratio(Family family, Key from, Key to) const;

 private:
  /// The latest runs of one family or variant on one type.
  struct Runs {
    std::vector<double> log_runtimes;
    double mean = 0;
    double variance_of_mean = 0;

    void add(double runtime_s);
  };
  using RunsByHardware = std::map<Key, Runs>;

  /// The families' log ratios for one pair of types, each weighted by its precision.
  struct Pooled {
    double sum = 0;
    double weight = 0;
  };

  void pool(const RunsByHardware& family, Key hardware, double sign);

  absl::flat_hash_map<Key, RunsByHardware> runs_;           ///< By family or variant.
  absl::flat_hash_map<std::pair<Key, Key>, Pooled> fleet_;  ///< By `from` and `to`.
};

}  // namespace fleetpulse::runtime
