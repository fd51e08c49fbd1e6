#include "models/goodput/thinning.h"

#include <algorithm>
#include <optional>
#include <set>

#include "models/goodput/ledger.h"
#include "models/goodput/mean.h"

namespace fleetpulse::goodput {
namespace {

using enum JobEventType;

bool is_plain_and_kept(const Slice& slice, const Account& account) {
  return slice.part == Part::kTraining && slice.stalled_share == 0 && slice.gpus_down == 0 &&
         account.attempt.warm_up_share(slice) == 0 &&
         slice.to_step <= kept_step_of(slice, account).value_or(slice.to_step);
}

/// Work is lost stretch by stretch, so no slice may lie across the start of one.
bool begins_stretch_at(Time time, const Attempt& attempt) {
  const auto next = std::ranges::upper_bound(attempt.stretches, time, {}, &Stretch::from);
  return next == attempt.stretches.begin() || next[-1].from == time ||
         next[-1].last_recount == time;
}

bool can_join(const Slice& first, const Slice& second, const std::set<std::int64_t>& checkpoints,
              const Accounts& accounts) {
  if (first.to != second.from || first.to_step != second.from_step ||
      floor_to(first.from, kHour) != floor_to(second.from, kHour)) {
    return false;
  }
  const auto checkpoint = checkpoints.upper_bound(first.from_step);
  const Account& account = *accounts[account_at(accounts, second.from)];
  return (checkpoint == checkpoints.end() || *checkpoint >= second.to_step) &&
         !begins_stretch_at(second.from, account.attempt) && is_plain_and_kept(first, account) &&
         is_plain_and_kept(second, account);
}

/// The progress of one attempt within one hour.
struct Progress {
  const JobEvent* last = nullptr;
  Mean throughput;
  Mean gpu_util;
};

}  // namespace

std::vector<Slice> thin_slices(std::span<const Slice> slices, std::span<const JobEvent> events,
                               const Accounts& accounts) {
  std::set<std::int64_t> checkpoints;
  for (const JobEvent& event : events) {
    if (event.type == kCheckpoint) {
      checkpoints.insert(event.step);
    }
  }
  std::vector<Slice> thinned;
  for (const Slice& slice : slices) {
    if (!thinned.empty() && can_join(thinned.back(), slice, checkpoints, accounts)) {
      thinned.back().to = slice.to;
      thinned.back().to_step = slice.to_step;
    } else {
      thinned.push_back(slice);
    }
  }
  return thinned;
}

std::vector<JobEvent> thin_events(std::span<const JobEvent> events) {
  std::vector<JobEvent> thinned;
  Progress progress;
  const auto close_progress = [&] {
    if (progress.last != nullptr) {
      thinned.push_back({.time = progress.last->time,
                         .step = progress.last->step,
                         .throughput = progress.throughput.value(),
                         .gpu_util = progress.gpu_util.value()});
    }
    progress = {};
  };

  for (const JobEvent& event : events) {
    const bool breaks_training = event.type == kResumed || event.type == kEnded;
    if (breaks_training ||
        (progress.last != nullptr && floor_to(event.time, kHour) > progress.last->time)) {
      close_progress();
    }
    if (event.type == kProgress) {
      progress.last = &event;
      progress.throughput.add(event.throughput);
      progress.gpu_util.add(event.gpu_util);
    } else if (breaks_training || event.type == kCheckpoint) {
      thinned.emplace_back(event).descriptors.reset();
    }
  }
  close_progress();
  std::ranges::stable_sort(thinned, {}, &JobEvent::time);
  return thinned;
}

void thin_ended_attempt(AttemptReader& reader) {
  // Equal values take next to no room once they are compressed.
  const auto level = [](RecentValues& recent) {
    if (const std::optional median = recent.median(1)) {
      std::fill_n(recent.values.begin(), std::min(recent.added, recent.values.size()), *median);
    }
  };
  level(reader.reported_throughput);
  if (!reader.slicer.opening && reader.slicer.waiting.empty()) {
    level(reader.slicer.seconds_per_step);
  }
}

}  // namespace fleetpulse::goodput
