#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/time.h"
#include "events/closed_statement.h"
#include "events/declaration.h"
#include "events/gpu_sample.h"
#include "events/history_change.h"
#include "events/job_event.h"
#include "events/job_list.h"
#include "events/node_event.h"

namespace fleetpulse {

inline constexpr std::string_view kDefaultCluster = "default";

struct PowerReading {
  Time time;
  double watts = 0;
  std::optional<double> limit_watts;
  std::optional<double> gpus;
  std::int64_t revision = 0;

  bool operator==(const PowerReading&) const = default;
};

struct PowerMessage {
  std::string board;
  PowerReading reading;
  std::string parent;  ///< The meter whose readings include this board's, if the event names one.

  bool operator==(const PowerMessage&) const = default;
};

struct InferenceSample {
  Time time;
  std::string id;
  Descriptors serving;  ///< Only the descriptors that are declared for `inference.sample`.
  double prompt_tokens = 0;
  double output_tokens = 0;
  std::optional<double> ttft_s;
  std::optional<double> tpot_s;
  std::optional<double> latency_s;
  std::int64_t revision = 0;

  bool operator==(const InferenceSample&) const = default;
};

namespace events {

template <>
inline constexpr auto kDeclarations<PowerReading> = FieldList{
    keyless(0, &PowerReading::time, Merge::kIdentity),
    field(1, "watts", &PowerReading::watts, {.required = "*", .most = kMaxWatts}),
    field(2, "limit_watts", &PowerReading::limit_watts,
          {.optional = "*", .most = kMaxWatts, .zero = Zero::kRejected}),
    field(3, "gpus", &PowerReading::gpus, {.optional = "*", .most = kMaxGpus}),
    field(4, "revision", &PowerReading::revision, kRevisionRules),
};

template <>
inline constexpr auto kDeclarations<PowerMessage> = FieldList{
    field(0, "board", &PowerMessage::board, {.required = "*"}),
    keyless(1, &PowerMessage::reading),
    field(2, "parent", &PowerMessage::parent, {.optional = "*"}),
};

template <>
inline constexpr auto kDeclarations<InferenceSample> = FieldList{
    keyless(0, &InferenceSample::time, Merge::kIdentity),
    field(1, "id", &InferenceSample::id, {.optional = "*", .merge = Merge::kIdentity}),
    keyless(2, &InferenceSample::serving),
    field(3, "prompt_tokens", &InferenceSample::prompt_tokens, {.required = "*"}),
    field(4, "output_tokens", &InferenceSample::output_tokens, {.required = "*"}),
    field(5, "ttft_s", &InferenceSample::ttft_s, {.optional = "*", .most = kMaxSpanSeconds}),
    field(6, "tpot_s", &InferenceSample::tpot_s, {.optional = "*", .most = kMaxSpanSeconds}),
    field(7, "latency_s", &InferenceSample::latency_s, {.optional = "*", .most = kMaxSpanSeconds}),
    field(8, "revision", &InferenceSample::revision, kRevisionRules),
};

}  // namespace events

/// A valid event of any type. No name in it holds a NUL byte, which ends names in store keys.
struct Event {
  std::string cluster{kDefaultCluster};
  std::variant<JobMessage, NodeEvent, PowerMessage, InferenceSample, GpuSample, JobList,
               ClosedStatementPart, FeedSigns, HistoryChange>
      body;
  /// Whether the event named the cluster `default`, rather than naming no cluster.
  bool says_default = false;
  /// The full names of the nodes in `body` that were written with a domain.
  std::vector<std::string> full_node_names;
  std::string import_id;      ///< The import that brought the event. Empty for a live feed.
  bool was_assigned = false;  ///< Whether the event named no cluster, and a store chose this one.

  bool operator==(const Event&) const = default;
};

/// Calls `visit(std::type_identity<Struct>{})` for each struct that has declarations.
template <class Visit>
constexpr void for_each_event_struct(Visit visit) {
  visit(std::type_identity<GpuSample>{});
  visit(std::type_identity<Descriptors>{});
  visit(std::type_identity<JobEvent>{});
  visit(std::type_identity<JobMessage>{});
  visit(std::type_identity<NodeEvent>{});
  visit(std::type_identity<PowerReading>{});
  visit(std::type_identity<PowerMessage>{});
  visit(std::type_identity<InferenceSample>{});
  visit(std::type_identity<ListedJob>{});
  visit(std::type_identity<JobList>{});
  visit(std::type_identity<ClosedStatementPart>{});
  visit(std::type_identity<FeedSigns>{});
  visit(std::type_identity<HistoryChange>{});
}

/// The families of events, in the order of `Event::body`. Lists of jobs and closed statements
/// belong with jobs.
enum class Feed : std::uint8_t { kJobs, kFaults, kPower, kInference, kGpuSamples };
template <>
inline constexpr auto kNames<Feed> = names("jobs", "faults", "power", "inference", "gpu_samples");

inline Feed feed_of(const Event& event) {
  return event.body.index() < kCount<Feed> ? static_cast<Feed>(event.body.index()) : Feed::kJobs;
}

Time time_of(const Event& event);

/// Null for the kinds of event that cannot be corrected.
std::int64_t* revision_in(Event& event);
std::int64_t revision_of(const Event& event);

// Positions in `kEventTypes`.
inline constexpr std::size_t kFirstNodeType = kCount<JobEventType>;
inline constexpr std::size_t kPowerType = kFirstNodeType + kCount<NodeEventType>;
inline constexpr std::size_t kInferenceType = kPowerType + 1;
inline constexpr std::size_t kGpuSampleType = kInferenceType + 1;
inline constexpr std::size_t kJobListType = kGpuSampleType + 1;
inline constexpr std::size_t kHistoryChangeType = kEventTypes.size() - 1;
inline constexpr std::size_t kFeedSignsType = kHistoryChangeType - 1;
static_assert(kEventTypes[kHistoryChangeType] == "history.changed");
static_assert(kEventTypes[kPowerType] == "power.reading");

/// The position of the event's type in `kEventTypes`.
std::size_t type_index_of(const Event& event);

}  // namespace fleetpulse
