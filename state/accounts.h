#pragma once

#include <optional>

#include "models/goodput/account.h"
#include "models/throughput/sample.h"
#include "state/job_timeline.h"

namespace fleetpulse::state {

goodput::Accounts load_accounts(const View& view, JobKey key);

/// Stores the amended account, and keeps the indexes by end, node and run, and the throughput
/// samples, in step with it.
void store_amendment(Store& store, JobKey key, const goodput::Amendment& amendment);

/// The attempt as a row for the predictor, if it has GPUs. Only informative ones are stored.
std::optional<throughput::Sample> sample_of(JobKey key, const goodput::Attempt& attempt, Time time,
                                            std::optional<double> throughput);

/// The same for an attempt that has ended. `account` may be null.
std::optional<throughput::Sample> final_sample_of(JobKey key, const goodput::Account* account);

}  // namespace fleetpulse::state
