#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/enum_names.h"
#include "events/descriptors.h"
#include "models/hardware.h"

namespace fleetpulse::reliability {

// A pace is seconds per step. A speed ratio is a job's speed over its usual speed.

/// A job is slow below this speed ratio.
inline constexpr double kSlowBelow = 0.75;
/// A usual pace or throughput is the median of about this many recent values.
inline constexpr std::size_t kValuesForUsualSpeed = 15;

/// What a job's speed is compared with: its own since it last resumed, or its workload's earlier
/// attempts with the same hardware and shape. Where it reports no steps, its GPUs' own earlier
/// activity stands in.
enum class RateBasis : std::uint8_t { kOwn, kWorkload, kActivity };

struct Slowdown {
  double speed_ratio = 0;
  RateBasis basis = RateBasis::kOwn;
};

/// Absent unless the job is slow on either basis. Its own past is the better evidence, so that is
/// tried first.
std::optional<Slowdown> slowdown_of(double pace, std::optional<double> usual_pace,
                                    std::optional<double> speed_ratio_in_workload);

/// Whether a job may have slowed, so that its earlier pace is worth looking up. `mean_pace`
/// includes checkpoints, so a sound job's current `pace` is faster than that.
bool may_have_slowed(double pace, std::optional<double> mean_pace);

/// The usual throughput of each workload at each shape. A job with no workload is its own.
class WorkloadRates {
 public:
  /// `catalog` must outlive this.
  explicit WorkloadRates(const HardwareCatalog& catalog) : catalog_(catalog) {}

  /// Takes finished attempts, newest first.
  void add(std::string_view job, const Descriptors& descriptors, double throughput);

  /// Absent with fewer than three finished attempts to compare with.
  std::optional<double> speed_ratio(std::string_view job, const Descriptors& descriptors,
                                    std::optional<double> throughput) const;

 private:
  using Key = std::tuple<std::string, std::string, std::string, std::string,
                         std::array<std::optional<double>, 3>>;

  Key key_of(std::string_view job, const Descriptors& descriptors) const;

  const HardwareCatalog& catalog_;
  std::map<Key, std::vector<double>> throughputs_;
};

}  // namespace fleetpulse::reliability

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::reliability::RateBasis> =
    names("own", "workload", "activity");
