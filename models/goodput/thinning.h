#pragma once

// What retention keeps of the old part of a job's timeline.

#include <span>
#include <vector>

#include "models/goodput/account.h"
#include "models/goodput/attempt_reader.h"

namespace fleetpulse::goodput {

/// Joins plain training that was kept into about a slice an hour. The result books to the same
/// totals, and still does after a rollback to any checkpoint among `events`. A rollback to some
/// other step is placed by the pace of its hour. Both spans are in time order.
std::vector<Slice> thin_slices(std::span<const Slice> slices, std::span<const JobEvent> events,
                               const Accounts& accounts);

/// What a job's charts need: its checkpoints, resumes and ends, and each hour's last progress,
/// which carries that hour's mean throughput and utilisation.
std::vector<JobEvent> thin_events(std::span<const JobEvent> events);

/// Reduces the recent rates of an attempt that has ended to their medians. Its summary stays the
/// same under any rules.
void thin_ended_attempt(AttemptReader& reader);

}  // namespace fleetpulse::goodput
