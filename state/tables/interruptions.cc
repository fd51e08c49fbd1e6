#include "state/tables/interruptions.h"

#include <algorithm>
#include <limits>
#include <string>

#include "models/goodput/costs.h"
#include "models/goodput/ledger.h"
#include "state/tables/schema.h"
#include "state/tables/totals.h"

namespace fleetpulse::state {
namespace {

using goodput::Account;
using goodput::Accounts;
using goodput::Attempt;
using goodput::Interruption;
using goodput::Part;
using goodput::Slice;
using goodput::Stop;
using goodput::StopKind;

/// Whether any part of the slice could count towards an interruption's cost.
bool may_be_charged(const Slice& slice, const Account& account) {
  if (slice.part != Part::kTraining) {
    return slice.part != Part::kCheckpoint && slice.part != Part::kPaused;
  }
  const goodput::Cut kept_step = goodput::kept_step_of(slice, account);
  return slice.gpus_down > 0 || account.attempt.warm_up_share(slice) > 0 ||
         (kept_step && slice.to_step > *kept_step);
}

Time earliest_repeated_fault(const Account& account) {
  Time earliest = kDistantFuture;
  for (const Interruption& interruption : account.interruptions) {
    if (interruption.repeat) {
      earliest = std::min(earliest, interruption.fault->time);
    }
  }
  return earliest;
}

/// Whether a late event has undone a resume. That resume may have rolled back work of any age.
bool undoes_a_resume(const Account& before, const Account* after) {
  const std::vector<goodput::Stretch>& was = before.attempt.stretches;
  if (after == nullptr) {
    return !was.empty();
  }
  constexpr auto kStep = &goodput::Stretch::first_step;
  return std::ranges::mismatch(was, after->attempt.stretches, {}, kStep, kStep).in1 != was.end();
}

std::vector<goodput::Cost> costs_of(const Accounts& accounts, const View& view, JobKey key) {
  goodput::CostSheet sheet{accounts};
  if (std::ranges::any_of(accounts, [](const auto& one) { return one->attempt.has_marks(); })) {
    walk_slices_back(view, key, [&](const Slice& slice) {
      if (slice.from < accounts.front()->attempt.start) {
        return false;
      }
      if (may_be_charged(slice, *accounts[goodput::account_at(accounts, slice.from)])) {
        sheet.charge(slice);
      }
      return true;
    });
  }
  for (const auto& account : accounts) {
    if (account->attempt.end) {
      for (const Slice& slice : account->attempt.end->tail) {
        sheet.charge(slice);
      }
    }
  }
  return sheet.costs();
}

/// For each attempt, when the job resumed after its end: when it next trained or, for a job that
/// reports no progress, when it next started.
std::vector<std::optional<Time>> resumptions_of(const Accounts& accounts) {
  std::vector<std::optional<Time>> resumed(accounts.size());
  for (std::size_t index = accounts.size() - 1; index > 0; --index) {
    const Attempt& next = accounts[index]->attempt;
    if (next.opens_timeline) {
      continue;
    }
    if (next.has_marks()) {
      resumed[index - 1] = next.stretches.front().from;
    } else {
      resumed[index - 1] = next.follows_marks ? resumed[index] : next.start;
    }
  }
  return resumed;
}

const Stop& stop_of(const Interruption& interruption, const Attempt& attempt) {
  if (interruption.kind == StopKind::kEnd) {
    return attempt.end->stop;
  }
  return *std::find_if(std::ranges::lower_bound(attempt.stops, interruption.time, {}, &Stop::until),
                       attempt.stops.end(), [&](const Stop& stop) {
                         return stop.kind == interruption.kind && stop.time == interruption.time;
                       });
}

std::optional<Duration> time_to_resume(const Stop& stop, const Attempt& attempt,
                                       std::optional<Time> resumed_after_end) {
  switch (stop.kind) {
    case StopKind::kDegraded:
      return stop.until - stop.time;
    case StopKind::kRestart:
      return stop.time - stop.last_progress.value_or(attempt.start);
    case StopKind::kEnd:
      break;
  }
  return resumed_after_end ? std::optional{*resumed_after_end - stop.time} : std::nullopt;
}

/// The entry in force just before `time`, or else the first.
template <class Entry>
const Entry& before(const std::vector<Entry>& entries, Time time) {
  return *(std::ranges::lower_bound(entries.begin() + 1, entries.end(), time, {}, &Entry::from) -
           1);
}

InterruptionRecord record_of(const goodput::Cost& cost, const Account& account,
                             std::optional<Time> resumed_after_end) {
  const Attempt& attempt = account.attempt;
  const Stop& stop = stop_of(cost.interruption, attempt);
  InterruptionRecord record{.interruption = cost.interruption,
                            .labels = account.labels(),
                            .gpus = before(attempt.sizes, stop.time).gpus,
                            .size_band = size_band_of(attempt),
                            .attempt_start = attempt.start,
                            .named_node = stop.node,
                            .is_costed = attempt.has_marks() || attempt.follows_marks,
                            .cost = cost.buckets,
                            .time_to_resume = time_to_resume(stop, attempt, resumed_after_end)};
  if (const auto& nodes = before(attempt.placements, stop.time).nodes;
      nodes.size() <= InterruptionRecord::kMaxNodes) {
    record.nodes = nodes;
  }
  return record;
}

/// Erases the row if `record` is null.
void write_row(Store& store, JobKey key, Time time, AttemptIndex attempt, std::int64_t position,
               const InterruptionRecord* record) {
  const std::string row = kInterruptions.key(key.cluster, time, key.job, attempt, position);
  const std::string value = record != nullptr ? encode(*record) : "";
  if (record != nullptr) {
    store.put(row, value);
  } else {
    store.erase(row);
  }
  const Time day = floor_to(time, kDay);
  const auto before = kInterruptionRevisions.get(store.view(), key.cluster, day).value_or(0);
  kInterruptionRevisions.put(store, key.cluster, day,
                             std::hash<std::string>{}(encode(before) + row + value));
}

}  // namespace

void InterruptionIndexer::note(std::span<const Slice> slices, const Accounts& accounts) {
  for (const Slice& slice : slices) {
    if (slice.from < changed_from_ &&
        may_be_charged(slice, *accounts[goodput::account_at(accounts, slice.from)])) {
      changed_from_ = slice.from;
      changes_training_ = true;
    }
  }
}

void InterruptionIndexer::note(const goodput::Amendment& amendment, Store& store, JobKey key) {
  for (const Account* account : {amendment.before.get(), amendment.after.get()}) {
    if (account != nullptr) {
      changed_from_ = std::min(changed_from_, account->attempt.start);
      changes_training_ = changes_training_ || account->attempt.has_marks();
    }
  }
  if (!amendment.before) {
    return;
  }
  if (undoes_a_resume(*amendment.before, amendment.after.get())) {
    changed_from_ = kDistantPast;
  }
  earliest_repeated_fault_ =
      std::min(earliest_repeated_fault_, earliest_repeated_fault(*amendment.before));
  std::int64_t position = 0;
  for (const Interruption& interruption : amendment.before->interruptions) {
    if (!interruption.repeat) {
      write_row(store, key, interruption.time,
                AttemptIndex{static_cast<std::int64_t>(amendment.index)}, position++, nullptr);
    }
  }
}

/// The first attempt whose costs must be computed again. They do not depend on any earlier attempt.
std::size_t InterruptionIndexer::first_affected(const Accounts& accounts,
                                                const Rules& rules) const {
  // An attempt's startup is charged to the interruption of the attempt before it.
  const std::size_t latest = goodput::account_at(accounts, changed_from_ - Duration{1});
  Time repeated_fault = earliest_repeated_fault_;
  std::int64_t lowest_step = std::numeric_limits<std::int64_t>::max();
  bool has_training = changes_training_;
  bool reaches_further = false;  // A later resume precedes this attempt's first step.
  for (std::size_t index = accounts.size(); index-- > 1;) {
    const Attempt& attempt = accounts[index]->attempt;
    for (const goodput::Stretch& stretch : attempt.stretches) {
      lowest_step = std::min(lowest_step, stretch.first_step);
    }
    if (attempt.has_marks()) {
      reaches_further = attempt.stretches.front().first_step > lowest_step;
      has_training = true;
    }
    repeated_fault = std::min(repeated_fault, earliest_repeated_fault(*accounts[index]));
    const bool is_crash_loop = has_training && attempt.follows_marks && !attempt.has_marks();
    const bool may_repeat =
        repeated_fault <= accounts[index - 1]->attempt.end_time() + rules.blame_after_stop;
    if (index <= latest && !may_repeat && !reaches_further && !is_crash_loop) {
      return index;
    }
  }
  return 0;
}

void InterruptionIndexer::write(const Accounts& accounts, Store& store, JobKey key,
                                const Rules& rules) const {
  if (changed_from_ == kDistantFuture || accounts.empty()) {
    return;
  }
  const auto first = AttemptIndex{static_cast<std::int64_t>(first_affected(accounts, rules))};
  if (std::all_of(accounts.begin() + first, accounts.end(),
                  [](const auto& account) { return account->interruptions.empty(); })) {
    return;
  }
  const Accounts affected(accounts.begin() + first, accounts.end());
  const std::vector resumed = resumptions_of(affected);
  std::vector<std::int64_t> positions(affected.size());
  for (const goodput::Cost& cost : costs_of(affected, store.view(), key)) {
    const InterruptionRecord record =
        record_of(cost, *affected[cost.attempt], resumed[cost.attempt]);
    write_row(store, key, cost.interruption.time,
              AttemptIndex{first + static_cast<std::int64_t>(cost.attempt)},
              positions[cost.attempt]++, &record);
  }
}

}  // namespace fleetpulse::state
