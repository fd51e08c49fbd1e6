#pragma once

// GPU samples as facts that can be undone, erased and exported. A node has too many to read at
// once, so each of its hours is a subject of its own.

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "events/event.h"
#include "state/tables/gpu_samples.h"

namespace fleetpulse::state {

/// The subject of FactKind::kSampledHour.
struct SampledHour {
  std::string node;  ///< As it is stored.
  Time hour;

  /// Takes any text. What `name` did not make names an hour that has no samples.
  static SampledHour named(Name subject);
  std::string name() const;

  TimeRange range() const { return {hour, hour + kHour}; }
};

/// The first subject after `last`, which is empty at the start.
std::optional<std::string> sampled_hour_after(const View& view, Name cluster, Name last);

/// The subjects that have some sender's first or last samples of some node.
std::set<std::string> outermost_sampled_hours(const View& view, Name cluster);

std::vector<Event> unpack_samples(const activity::NodeHour& packed, Name cluster, Name subject);

/// Makes one report of a sender's several.
void merge_sample_reports(std::vector<std::string>& reports);

/// How many samples the reports keep: for each GPU, the points of its most frequent reading.
std::int64_t count_samples(const std::vector<std::string>& reports);

}  // namespace fleetpulse::state
