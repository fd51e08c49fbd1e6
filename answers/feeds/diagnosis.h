#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "answers/feeds/survey.h"
#include "events/collector_status.h"

namespace fleetpulse::answers {

/// Most urgent first: what loses data, what makes figures wrong, and then what leaves them out.
enum class FindingKind : std::uint8_t {
  kNoEvents,
  kCollectorFailing,
  kFeedStopped,
  kSplitCluster,
  kWrongZone,
  kNodeNames,
  kRejectedInput,
  kCollectorWarning,
  kSamplesWithoutJob,
  kBackfilling,
  kFeedMissing,
};

/// Something wrong or lacking, in sentences for people.
struct FeedFinding {
  FindingKind kind = FindingKind::kNoEvents;
  std::string cluster;  ///< Empty if it is not about one cluster.
  std::string problem;
  std::string next_step;
};

/// The answers that cannot be given without the feed.
std::string_view answers_needing(FeedKind kind);

/// Most urgent first.
std::vector<FeedFinding> diagnose_feeds(const state::Snapshot& snapshot,
                                        std::span<const ClusterSurvey> clusters,
                                        std::span<const CollectorStatus> collectors);

}  // namespace fleetpulse::answers

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::FindingKind> = names(
    "no_events", "collector_failing", "feed_stopped", "split_cluster", "wrong_zone", "node_names",
    "rejected_input", "collector_warning", "samples_without_job", "backfilling", "feed_missing");
