#pragma once

#include <cstdint>
#include <optional>

#include "events/job_event.h"
#include "models/activity/diagnosis.h"
#include "models/goodput/attempt.h"
#include "models/site.h"

namespace fleetpulse::share {

enum class Idleness : std::uint8_t { kNoProgress, kLowUtilization };

/// Time in which an attempt held GPUs and did nothing with them.
struct IdlePeriod {
  Idleness cause{};
  TimeRange range;
};

/// Finds whether an attempt is idle at its last moment, which is now or its end, and since when.
/// It reads backward, so an attempt that is working costs a few events however long it has run.
class IdlePeriodReader {
 public:
  /// An attempt that `completed` is not idle for falling silent at its end. `site` must outlive the
  /// reader.
  IdlePeriodReader(TimeRange attempt, bool completed, const Site& site)
      : attempt_(attempt), completed_(completed), site_(site) {}

  /// Takes the job's events, latest first. Returns whether it wants another.
  bool read(const JobEvent& event);

  /// Takes what GPU samples show, which overrules trainers' `gpu_util`. Call it before any event.
  void read(const activity::Diagnosis& sampled) { sampled_ = sampled; }

  /// The attempt's last moment.
  Time until() const { return attempt_.to; }

  /// Whether the attempt has been sampled, or has reported often enough, to be judged.
  bool has_enough_reports() const { return sampled_ || reports_ >= kLeastReports; }

  /// Absent unless the attempt has been idle for the site's `squat_after`.
  std::optional<IdlePeriod> idle_period() const;

 private:
  static constexpr int kLeastReports = 3;

  struct Mark {
    Time time;
    std::int64_t step = 0;
    bool is_progress = false;
    bool has_low_util = false;
  };

  std::optional<IdlePeriod> idle_period_by_steps() const;
  void note_step(const Mark& mark, const Mark& before);

  TimeRange attempt_;
  bool completed_;
  const Site& site_;
  int reports_ = 0;  // At distinct times.
  Time last_report_;
  Time first_report_;
  Duration longest_gap_{0};  // Among the latest few reports.
  std::optional<Mark> later_mark_;
  std::optional<Time> last_work_;
  bool stepped_at_low_util_ = false;
  std::optional<activity::Diagnosis> sampled_;
};

struct Squatting {
  std::int64_t jobs = 0;
  double wasted_gpu_hours = 0;
  double gpus_now = 0;
  double judged_gpu_hours = 0;   ///< Of attempts that reported often enough to be judged.
  double unknown_gpu_hours = 0;  ///< Of the other attempts.

  Squatting& operator+=(const Squatting& other);
};

/// What one attempt adds to its team's figures for a range.
struct AttemptUse {
  std::optional<double> wait_s;  ///< Absent unless the attempt started in the range.
  double gpu_hours = 0;
  Squatting squatting;
  std::optional<IdlePeriod> idle_period;  ///< Absent unless GPU time was wasted in the range.
};

/// `reader` has read the attempt's events, if the attempt reports steps.
AttemptUse use_of(const goodput::Attempt& attempt, const IdlePeriodReader& reader, TimeRange range,
                  Time now);

}  // namespace fleetpulse::share

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::share::Idleness> =
    names("no_progress", "low_utilization");
