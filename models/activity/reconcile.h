#pragma once

// Where samples and a job's own events disagree, the events win.

#include "models/activity/usage.h"
#include "models/goodput/attempt.h"

namespace fleetpulse::activity {

/// Whether the slice shows steps being made during what samples took for a hang.
bool refutes_hang(const goodput::Slice& slice, TimeRange hang);

/// The share of its GPUs that is the attempt's at `time`: 0.25 if it was given a quarter of one.
double share_of_gpus(const goodput::Attempt& attempt, Time time);

/// A job with a `share` of a GPU has the samples of all of it, and a label may be on more GPUs than
/// the job was given. This scales their time down to `allocated`. The energy was drawn, so it
/// stays.
Usage within_allocation(Usage usage, double share, goodput::GpuTime allocated);

}  // namespace fleetpulse::activity
