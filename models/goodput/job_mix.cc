#include "models/goodput/job_mix.h"

#include <algorithm>

#include "models/goodput/allocation.h"

namespace fleetpulse::goodput {
namespace {

constexpr const char* kNeverStarted = "never_started";

std::string name_of_state(const Attempt& attempt) {
  return std::string{attempt.end ? name_of(attempt.end->state) : "running"};
}

}  // namespace

std::string state_of(const Account& account) {
  return account.is_only_wait ? kNeverStarted : name_of_state(account.attempt);
}

void JobMix::add(const Attempt& attempt, double size_band, Time until) {
  const GpuTime allocated = allocated_to(attempt, {range.from, std::min(range.to, until)});
  const bool starts_within = range.contains(attempt.start);
  if (!attempt.has_gpus() || (allocated == 0 && !starts_within)) {
    return;
  }
  for (MixRow* const row : {&by_state[name_of_state(attempt)], &by_size[size_band]}) {
    row->allocated += allocated;
    row->attempts += starts_within ? 1 : 0;
    if (starts_within && attempt.waiting_since) {
      row->waits_s.push_back(to_seconds(attempt.start - *attempt.waiting_since));
    }
  }
}

void JobMix::add(const Wait& wait) {
  if (range.from < wait.to && wait.to <= range.to) {
    by_state[kNeverStarted].waits_s.push_back(to_seconds(wait.to - wait.from));
  }
}

}  // namespace fleetpulse::goodput
