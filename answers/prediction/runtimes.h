#pragma once

#include <cstddef>
#include <vector>

#include "models/runtime/pace_errors.h"
#include "models/runtime/predictor.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// The `max_rows` attempts that ended last or still run, of all clusters, in order of their ends.
std::vector<runtime::Attempt> newest_attempts(const state::Snapshot& snapshot,
                                              std::size_t max_rows);

/// Learned from the last stretches of a few hundred of the attempts that ended last.
runtime::PaceErrors pace_errors(const state::Snapshot& snapshot);

/// The `max_rows` newest inference samples in the store, of all clusters, oldest first.
std::vector<InferenceSample> newest_inference_samples(const state::Snapshot& snapshot,
                                                      std::size_t max_rows);

/// Whether any cluster has had an inference sample later than `time`.
bool has_inference_samples_after(const state::Snapshot& snapshot, Time time);

}  // namespace fleetpulse::answers
