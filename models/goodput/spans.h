#pragma once

#include <span>
#include <string>
#include <vector>

#include "events/job_event.h"
#include "models/goodput/slice.h"

namespace fleetpulse::goodput {

/// The time that a checkpoint, pause or degraded event reports.
struct Span {
  JobEventType type = JobEventType::kPaused;
  Time from;
  Time to;
  double gpus_down = 0;
  std::string node;

  bool operator==(const Span&) const = default;
};

/// Resolves overlaps into disjoint slices in time order: checkpoints, then pauses, then training
/// with GPUs down. Overlapping spans of one node count once, and those of different nodes add up.
std::vector<Slice> flatten(std::span<const Span> spans);

}  // namespace fleetpulse::goodput
