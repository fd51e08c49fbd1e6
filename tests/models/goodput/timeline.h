#pragma once

// Folds one job's events with the models alone: no store and no pipeline.

#include <algorithm>
#include <memory>
#include <vector>

#include "models/goodput/ledger.h"
#include "models/goodput/timeline_reader.h"
#include "models/reliability/fatal_faults.h"

namespace fleetpulse::goodput {

inline Time at(std::int64_t minute) {
  return Time{20'000 * kDay + minute * kMinute};
}

/// Whole GPU-minutes, to the nearest.
inline std::int64_t gpu_minutes(GpuTime time) {
  return static_cast<std::int64_t>((time + gpu_time(0.5, kMinute)) / gpu_time(1, kMinute));
}

inline JobEvent started(int minute, double gpus = 1) {
  return {.type = JobEventType::kStarted,
          .time = at(minute),
          .descriptors =
              std::make_shared<const Descriptors>(Descriptors{.gpus = gpus, .nodes = {"n1"}})};
}

inline JobEvent submitted(int minute, double gpus = 1) {
  return {.type = JobEventType::kSubmitted,
          .time = at(minute),
          .descriptors = std::make_shared<const Descriptors>(Descriptors{.gpus = gpus})};
}

inline JobEvent resumed(int minute, std::int64_t step) {
  return {.type = JobEventType::kResumed, .time = at(minute), .step = step};
}

inline JobEvent progress(int minute, std::int64_t step) {
  return {.type = JobEventType::kProgress, .time = at(minute), .step = step};
}

inline JobEvent checkpoint(int minute, std::int64_t step, int minutes_taken = 0) {
  return {.type = JobEventType::kCheckpoint,
          .time = at(minute),
          .step = step,
          .duration = minutes_taken * kMinute};
}

inline JobEvent ended(int minute, EndState state) {
  return {.type = JobEventType::kEnded, .state = state, .time = at(minute)};
}

struct Timeline {
  explicit Timeline(std::vector<JobEvent> events, const reliability::FatalFaults& faults = {},
                    const std::vector<TimeRange>& outages = {}) {
    std::ranges::sort(
        events, [](const JobEvent& a, const JobEvent& b) { return identity(a) < identity(b); });
    const Rules rules;
    for (const Instant& instant : instants_of(events, kDistantPast, rules)) {
      reader.read(instant, rules, reading);
    }
    attempts = reading.finished;
    if (reader.latest) {
      attempts.push_back(reader.latest_attempt(rules));
    }
    settle(accounts, 0, attempts, faults, outages, rules);
  }

  void book(Ledger& ledger, Ledger::Sign sign = Ledger::Sign::kAdd) const {
    for (const auto& account : accounts) {
      ledger.book(*account, sign);
    }
    for (const Slice& slice : reading.slices) {
      ledger.book(slice, *accounts[account_at(accounts, slice.from)], sign);
    }
  }

  Totals totals(TimeRange range = {}) const {
    Ledger ledger{kHour, range};
    book(ledger);
    return ledger.sum();
  }

  std::int64_t gpu_minutes_in(Bucket bucket) const { return gpu_minutes(totals().buckets[bucket]); }

  TimelineReader reader;
  Reading reading;
  std::vector<Attempt> attempts;
  Accounts accounts;
};

/// One GPU, a step a minute. It fails 10 steps past its checkpoint, and resumes from there.
inline std::vector<JobEvent> failure_and_rollback() {
  return {started(0),
          resumed(5, 0),
          checkpoint(25, 20),
          progress(35, 30),
          ended(37, EndState::kFailed),
          started(40),
          resumed(44, 20),
          progress(64, 40),
          ended(65, EndState::kCompleted)};
}

}  // namespace fleetpulse::goodput
