#pragma once

// What GPU samples say of jobs' GPU time, and of the GPUs that were no job's.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/activity/diagnosis.h"
#include "models/activity/holds.h"
#include "models/activity/usage.h"
#include "models/goodput/account.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

class JobFinder;
struct StoredJob;

/// `cluster` is one of the snapshot's, here and below.
bool has_samples(const state::Snapshot& snapshot, std::string_view cluster);

/// One attempt's usage in one hour, or in the part of it that was asked for.
struct UsageEntry {
  std::string_view job;
  const goodput::Account& account;
  Time start;
  const activity::Usage& usage;
  const goodput::Totals& totals;  ///< Of the same time, as the ledger has them.
};
using UsageVisitor = std::function<void(const UsageEntry&)>;

/// Visits the sampled hours of one job within `parts`, which are in order and do not overlap.
void visit_job_usage(const state::Snapshot& snapshot, const JobFinder& finder, const StoredJob& job,
                     std::span<const TimeRange> parts, const UsageVisitor& visit);

/// The same for `only_job`, or for every job.
void visit_usage(const state::Snapshot& snapshot, const std::string& cluster,
                 std::span<const TimeRange> parts, const UsageVisitor& visit,
                 const std::optional<std::string>& only_job = std::nullopt);

using SpareUsage = EnumMap<activity::Spare, activity::Usage>;
using SpareVisitor =
    std::function<void(Time, activity::Spare, std::string_view hardware, const activity::Usage&)>;

/// Visits the hours, within `parts`, of the GPUs that were no job's.
void visit_spare_usage(const state::Snapshot& snapshot, const std::string& cluster,
                       std::span<const TimeRange> parts, const SpareVisitor& visit);

/// The GPUs that the attempt has held for ten sampled minutes or more, and never used.
std::vector<activity::GpuName> unused_gpus(const state::View& view, std::string_view cluster,
                                           std::string_view job, Time attempt_start);

}  // namespace fleetpulse::answers
