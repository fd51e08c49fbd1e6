#pragma once

#include <optional>

#include "models/goodput/account.h"
#include "models/throughput/sample.h"
#include "state/tables/job_timeline.h"

namespace fleetpulse::state {

goodput::Accounts load_accounts(const View& view, JobKey key);

/// Stores the amended account, and keeps the indexes by end, node and run, and the throughput
/// samples, in step with it.
void store_amendment(Store& store, JobKey key, const goodput::Amendment& amendment);

/// The attempt as a row for the predictor, if it has GPUs. Only informative ones are stored.
std::optional<throughput::Sample> sample_of(JobKey key, const goodput::Attempt& attempt, Time time,
                                            std::optional<double> throughput);

/// `sample_of` for an attempt that has ended. Absent if `account` is null or still running.
std::optional<throughput::Sample> final_sample_of(JobKey key, const goodput::Account* account);

/// A job's key in `kJobsBySize`: its GPU time in GPU-milliseconds, rounded up. `gpu_time_of`
/// converts back, and gives at least the original time.
std::int64_t size_key_of(goodput::GpuTime allocated);
goodput::GpuTime gpu_time_of(std::int64_t size_key);

}  // namespace fleetpulse::state
