#include "answers/activity/usage.h"

#include <algorithm>
#include <cmath>

#include "answers/goodput/ledgers.h"
#include "models/activity/reconcile.h"
#include "models/goodput/running_attempt.h"
#include "models/reliability/outages.h"
#include "state/tables/gpu_samples.h"

namespace fleetpulse::answers {
namespace {

using activity::Minutes;
using activity::Sums;
using activity::Usage;
using goodput::Ledger;
using reliability::overlap;

/// From `start` to the end of its `period`, or of the one of `parts` that holds it.
TimeRange cell_at(Time start, Duration period, std::span<const TimeRange> parts) {
  const TimeRange part = *std::ranges::upper_bound(parts, start, {}, &TimeRange::to);
  return {start, std::min(part.to, floor_to(start, period) + period)};
}

/// The share of a minute's sums that is in `wanted`. The sums lie within `held`.
Sums part_of_minute(const Minutes& minutes, TimeRange wanted, TimeRange held = {}) {
  const Time start = floor_to(wanted.from, kMinute);
  Sums sums = minutes[static_cast<std::size_t>((start - floor_to(start, kHour)) / kMinute)];
  const TimeRange whole = overlap({start, start + kMinute}, held);
  if (const TimeRange part = overlap(whole, wanted); part != whole) {
    const double share =
        part.empty() ? 0 : to_seconds(part.to - part.from) / to_seconds(whole.to - whole.from);
    for (std::int64_t& value : sums.values) {
      value = std::llround(static_cast<double>(value) * share);
    }
  }
  return sums;
}

bool meets_any(TimeRange range, std::span<const TimeRange> others) {
  const auto next = std::ranges::upper_bound(others, range.from, {}, &TimeRange::to);
  return next != others.end() && next->from < range.to;
}

/// One attempt's samples beside its ledger, hour by hour.
class AttemptUsage {
 public:
  /// `accrued_until` is where the ledger of a running attempt stops.
  AttemptUsage(const goodput::Attempt& attempt, std::vector<activity::Hour> hours,
               Time accrued_until, const Rules& rules)
      : attempt_(attempt),
        held_{attempt.start, attempt.end_time()},
        accrued_until_(accrued_until),
        hours_(std::move(hours)),
        hangs_(activity::find_hangs(attempt, hours_, rules)) {}

  bool is_sampled() const { return !hours_.empty(); }

  Time first_hang() const { return hangs_.empty() ? kDistantFuture : hangs_.front().from; }

  void drop_hangs_refuted_by(const goodput::Slice& slice) {
    std::erase_if(hangs_, [&](TimeRange hang) { return activity::refutes_hang(slice, hang); });
  }

  double share_in(TimeRange cell) const { return activity::share_of_gpus(attempt_, cell.from); }

  /// Null if the hour has no samples.
  const activity::Hour* hour_of(Time time) const {
    const auto found =
        std::ranges::lower_bound(hours_, floor_to(time, kHour), {}, &activity::Hour::start);
    return found != hours_.end() && found->start <= time ? &*found : nullptr;
  }

  bool needs_minutes(TimeRange cell, const goodput::Totals& totals) const {
    return cell.to - cell.from < kHour || cell.to > accrued_until_ || share_in(cell) < 1 ||
           activity::mixes_buckets(totals) || meets_any(cell, hangs_);
  }

  /// `by_minute` has the attempt's totals within `cell`.
  Usage sum_minutes(TimeRange cell, const Ledger& by_minute) const {
    const Minutes minutes = hour_of(cell.from)->minutes();
    const auto& periods = by_minute.periods();
    Usage usage;
    for (auto each = periods.lower_bound(cell.from); each != periods.end() && each->first < cell.to;
         ++each) {
      TimeRange minute = cell_at(each->first, kMinute, {&cell, 1});
      minute.to = std::min(minute.to, accrued_until_);
      usage += Usage::of(part_of_minute(minutes, minute, held_), meets_any(minute, hangs_),
                         each->second);
    }
    return usage;
  }

 private:
  const goodput::Attempt& attempt_;
  TimeRange held_;
  Time accrued_until_;
  std::vector<activity::Hour> hours_;
  std::vector<TimeRange> hangs_;
};

std::vector<AttemptUsage> load_attempts(const state::Snapshot& snapshot, const JobFinder& finder,
                                        const StoredJob& job, TimeRange range) {
  const Rules& rules = snapshot.site->rules;
  std::vector<AttemptUsage> attempts;
  attempts.reserve(job.accounts.size());
  Time first_hang = kDistantFuture;
  for (const auto& account : job.accounts) {
    const goodput::Attempt& attempt = account->attempt;
    // Whether a wait was a hang depends on the hours before the range, and the two after it.
    attempts.emplace_back(attempt,
                          overlap({attempt.start, attempt.end_time()}, range).empty()
                              ? std::vector<activity::Hour>{}
                              : state::load_activity(snapshot.store, job.key.cluster, job.key.job,
                                                     attempt.start, range.to + 2 * kHour),
                          attempt.end || job.running == nullptr
                              ? kDistantFuture
                              : job.running->accrues_until(snapshot.now, rules),
                          rules);
    first_hang = std::min(first_hang, attempts.back().first_hang());
  }
  if (first_hang != kDistantFuture) {
    finder.visit_slices(job, first_hang, [&](const goodput::Slice& slice, std::size_t index) {
      attempts[index].drop_hangs_refuted_by(slice);
    });
  }
  return attempts;
}

}  // namespace

bool has_samples(const state::Snapshot& snapshot, std::string_view cluster) {
  return snapshot.clusters.find(cluster)->second.info.last_event[Feed::kGpuSamples].has_value();
}

void visit_job_usage(const state::Snapshot& snapshot, const JobFinder& finder, const StoredJob& job,
                     std::span<const TimeRange> parts, const UsageVisitor& visit) {
  if (parts.empty() || !has_samples(snapshot, job.key.cluster)) {
    return;
  }
  const std::vector attempts =
      load_attempts(snapshot, finder, job, {parts.front().from, parts.back().to});
  if (std::ranges::none_of(attempts, &AttemptUsage::is_sampled)) {
    return;
  }
  const std::vector by_hour = finder.ledgers(job, Ledger::of_parts(parts, kHour));
  const auto for_each_sampled_cell = [&](const auto& take) {
    for (std::size_t index = 0; index < attempts.size(); ++index) {
      for (const auto& [start, totals] : by_hour[index].periods()) {
        if (totals.allocated > 0 && attempts[index].hour_of(start) != nullptr) {
          take(index, cell_at(start, kHour, parts), totals);
        }
      }
    }
  };

  std::vector<TimeRange> fine;
  for_each_sampled_cell([&](std::size_t index, TimeRange cell, const goodput::Totals& totals) {
    if (attempts[index].needs_minutes(cell, totals)) {
      fine.push_back(cell);
    }
  });
  // Two attempts in one hour give the same cell twice.
  std::ranges::sort(fine, {}, &TimeRange::from);
  fine.erase(std::ranges::unique(fine).begin(), fine.end());
  const std::vector by_minute =
      fine.empty() ? std::vector<Ledger>{} : finder.ledgers(job, Ledger::of_parts(fine, kMinute));

  for_each_sampled_cell([&](std::size_t index, TimeRange cell, const goodput::Totals& totals) {
    const AttemptUsage& attempt = attempts[index];
    const Usage sampled =
        attempt.needs_minutes(cell, totals)
            ? attempt.sum_minutes(cell, by_minute[index])
            : Usage::of(attempt.hour_of(cell.from)->summary.total, /*is_hung=*/false, totals);
    const Usage usage =
        activity::within_allocation(sampled, attempt.share_in(cell), totals.allocated);
    visit({job.key.job, *job.accounts[index], cell.from, usage, totals});
  });
}

void visit_usage(const state::Snapshot& snapshot, const std::string& cluster,
                 std::span<const TimeRange> parts, const UsageVisitor& visit,
                 const std::optional<std::string>& only_job) {
  if (!has_samples(snapshot, cluster)) {
    return;
  }
  const JobFinder finder{snapshot, cluster};
  for (const std::string& job : only_job ? std::vector{*only_job} : finder.active_during(parts)) {
    if (state::is_name(job) &&
        state::has_rows(snapshot.store, state::kJobActivity.under(cluster, state::Name{job}))) {
      visit_job_usage(snapshot, finder, finder.load(job), parts, visit);
    }
  }
}

void visit_spare_usage(const state::Snapshot& snapshot, const std::string& cluster,
                       std::span<const TimeRange> parts, const SpareVisitor& visit) {
  for (const TimeRange asked : parts) {
    const TimeRange part{asked.from, std::min(asked.to, snapshot.now)};
    const auto take = [&](Time hour, std::int64_t spare, state::Name hardware,
                          const state::ActivityHour& row) {
      const TimeRange cell = overlap({hour, hour + kHour}, part);
      Usage usage{.sums = row.summary.total};
      if (cell.to - cell.from < kHour) {
        usage.sums = {};
        const Minutes minutes = row.minutes();
        for (Time from = cell.from; from < cell.to; from = floor_to(from, kMinute) + kMinute) {
          usage.sums.add(part_of_minute(minutes, cell_at(from, kMinute, {&cell, 1})));
        }
      }
      if (!usage.sums.empty()) {
        visit(cell.from, static_cast<activity::Spare>(spare), hardware, usage);
      }
    };
    if (!part.empty()) {
      state::kSpareActivity.scan(
          snapshot.store,
          state::kSpareActivity.during(cluster, {floor_to(part.from, kHour), part.to}), take);
    }
  }
}

std::vector<activity::GpuName> unused_gpus(const state::View& view, std::string_view cluster,
                                           std::string_view job, Time attempt_start) {
  std::vector<activity::GpuName> unused;
  state::kJobGpus.scan(view, state::kJobGpus.under(cluster, job, attempt_start),
                       [&](state::Name, Time, state::Name node, const state::GpuUses& uses) {
                         for (const auto& [gpu, use] : uses) {
                           if (use.is_unused()) {
                             unused.push_back({std::string{node}, gpu});
                           }
                         }
                       });
  return unused;
}

}  // namespace fleetpulse::answers
