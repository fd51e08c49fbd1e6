#include "models/share/squatting.h"

#include <algorithm>

#include "models/goodput/allocation.h"
#include "models/goodput/totals.h"

namespace fleetpulse::share {
namespace {

constexpr int kReportsForPace = 8;

}  // namespace

bool IdlePeriodReader::read(const JobEvent& event) {
  using enum JobEventType;
  const bool is_mark = event.type == kProgress || event.type == kResumed;
  const bool is_span = event.type == kCheckpoint || event.type == kPaused;
  if (event.time > attempt_.to || !(is_mark || is_span)) {
    return true;
  }
  if (event.time < attempt_.from) {
    return false;
  }
  if (reports_ == 0) {
    last_report_ = event.time;
  } else if (reports_ < kReportsForPace) {
    longest_gap_ = std::max(longest_gap_, first_report_ - event.time);
  }
  reports_ += reports_ == 0 || event.time < first_report_ ? 1 : 0;
  first_report_ = event.time;

  if (is_span) {
    last_work_ = last_work_.value_or(event.time);
  } else {
    const Mark mark{event.time, event.step, event.type == kProgress,
                    !sampled_ && event.gpu_util && *event.gpu_util < site_.share.squat_gpu_util};
    if (later_mark_ && !last_work_) {
      note_step(*later_mark_, mark);
    }
    later_mark_ = mark;
  }
  return !last_work_ || reports_ < kReportsForPace;
}

void IdlePeriodReader::note_step(const Mark& mark, const Mark& before) {
  const bool stepped = mark.is_progress && mark.step != before.step;
  if (stepped && !mark.has_low_util) {
    last_work_ = mark.time;
  }
  stepped_at_low_util_ = stepped_at_low_util_ || (stepped && mark.has_low_util);
}

std::optional<IdlePeriod> IdlePeriodReader::idle_period() const {
  if (sampled_ && sampled_->idle_since) {
    return IdlePeriod{Idleness::kLowUtilization, {*sampled_->idle_since, attempt_.to}};
  }
  // Work that was reported after the GPUs began to wait shows that they were not stuck.
  if (sampled_ && sampled_->hung_since && last_work_ <= *sampled_->hung_since + kMinute &&
      sampled_->last_sampled - *sampled_->hung_since >= site_.share.squat_after) {
    return IdlePeriod{Idleness::kNoProgress, {*sampled_->hung_since, attempt_.to}};
  }
  return idle_period_by_steps();
}

std::optional<IdlePeriod> IdlePeriodReader::idle_period_by_steps() const {
  if (reports_ < kLeastReports) {
    return std::nullopt;
  }
  // A silence is idleness only when it is far longer than this job's usual ones.
  const bool fell_silent = !completed_ && to_seconds(attempt_.to - last_report_) >
                                              site_.rules.stall_factor * to_seconds(longest_gap_);
  const Time since = last_work_.value_or(first_report_);
  if ((fell_silent ? attempt_.to : last_report_) - since < site_.share.squat_after) {
    return std::nullopt;
  }
  return IdlePeriod{stepped_at_low_util_ ? Idleness::kLowUtilization : Idleness::kNoProgress,
                    {since, attempt_.to}};
}

Squatting& Squatting::operator+=(const Squatting& other) {
  jobs += other.jobs;
  wasted_gpu_hours += other.wasted_gpu_hours;
  gpus_now += other.gpus_now;
  judged_gpu_hours += other.judged_gpu_hours;
  unknown_gpu_hours += other.unknown_gpu_hours;
  return *this;
}

AttemptUse use_of(const goodput::Attempt& attempt, const IdlePeriodReader& reader, TimeRange range,
                  Time now) {
  const auto gpu_hours_from = [&](Time from) {
    return goodput::to_gpu_hours(
        goodput::allocated_to(attempt, {from, std::min(range.to, reader.until())}));
  };
  AttemptUse use{.gpu_hours = gpu_hours_from(range.from)};
  if (attempt.waiting_since && range.contains(attempt.start)) {
    use.wait_s = to_seconds(attempt.start - *attempt.waiting_since);
  }
  Squatting& squatting = use.squatting;
  (reader.has_enough_reports() ? squatting.judged_gpu_hours : squatting.unknown_gpu_hours) =
      use.gpu_hours;
  if (const std::optional<IdlePeriod> idle_period = reader.idle_period()) {
    squatting.wasted_gpu_hours = gpu_hours_from(std::max(range.from, idle_period->range.from));
    if (squatting.wasted_gpu_hours > 0) {
      squatting.jobs = 1;
      squatting.gpus_now = !attempt.end && reader.until() == now ? attempt.sizes.back().gpus : 0;
      use.idle_period = idle_period;
    }
  }
  return use;
}

}  // namespace fleetpulse::share
