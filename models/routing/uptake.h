#pragma once

// How often jobs ran where they were advised to, and what that is estimated to have saved.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/enum_names.h"
#include "base/time.h"

namespace fleetpulse::routing {

/// Whether advice is acted on, or only written down.
enum class Mode : std::uint8_t { kApply, kRecord };

/// Hardware that a job could have run on.
struct Alternative {
  std::string cluster;  ///< Empty for any.
  std::string hardware;
  std::optional<double> cost_per_gpu_hour;
  std::optional<double> throughput_per_cost;
};

struct GivenAdvice {
  Time time;
  Mode mode = Mode::kApply;
  /// Empty if the job had no id yet, as in Slurm. It is then known by its user, its workload and
  /// the time of its submission.
  std::string job;
  std::string user;
  std::string workload;
  std::vector<Alternative> alternatives;  ///< The advised one first. Not empty.
  std::vector<std::string> names;         ///< The advised hardware, as a hook's job spelled it.
  std::string reason;
};

using AdviceList = std::vector<std::shared_ptr<const GivenAdvice>>;

/// An attempt, which may still be running.
struct Started {
  std::string cluster;
  std::string job;
  std::string user;
  std::string workload;
  std::string hardware;  ///< Canonical.
  Time submitted;
  Time start;
  bool is_first = true;  ///< Of its job. A name may be used again.
  double gpu_hours = 0;
};

/// How far apart advice and the submission that it was for may be dated.
inline constexpr Duration kSubmissionSlack = std::chrono::seconds{10};

struct Uptake {
  std::int64_t followed = 0;
  std::int64_t not_followed = 0;
  std::int64_t unknown_hardware = 0;
  std::int64_t not_started = 0;
  /// What followed advice saved against the mean of each job's alternatives. Advice that was only
  /// recorded saves nothing. Absent until one job has a price and a predicted rate for two.
  std::optional<double> saving;
  /// What the other jobs would have saved on the advised hardware.
  std::optional<double> missed_saving;

  Uptake& operator+=(const Uptake& more);
};

/// By the advised cluster, which may be empty, and the mode.
using Uptakes = std::map<std::pair<std::string, Mode>, Uptake>;

/// `advice` is oldest first. An attempt belongs to the last advice for its job before its start,
/// and advice that was replaced before any start does not count.
Uptakes measure_uptake(const AdviceList& advice, std::vector<Started> attempts);

}  // namespace fleetpulse::routing

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::routing::Mode> = names("apply", "record");
