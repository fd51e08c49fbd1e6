#pragma once

// What a scheduler's records alone can tell: how attempts ended, how large they were, and how long
// they waited.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "answers/selection.h"
#include "models/goodput/totals.h"

namespace fleetpulse::goodput {
struct Account;
}

namespace fleetpulse::answers {

/// How the attempt ended, or `running`; or `never_started` for a wait that led to no attempt.
std::string state_of(const goodput::Account& account);
/// The attempt's size band, such as "5-8". Empty if it names no GPUs.
std::string size_of(const goodput::Account& account);

struct MixRow {
  std::int64_t attempts = 0;  ///< That started in the range.
  goodput::GpuTime allocated = 0;
  std::vector<double> waits_s;  ///< That ended in the range.
};

struct JobMix {
  std::map<std::string, MixRow, std::less<>> by_state;
  std::map<double, MixRow> by_size;  ///< By size band, with only the waits that led to a start.
};

/// Reads every attempt in the range, but no slice. The selection's limit is not used.
JobMix job_mix(const state::Snapshot& snapshot, const Selection& selection,
               const std::optional<std::string>& only_job);

}  // namespace fleetpulse::answers
