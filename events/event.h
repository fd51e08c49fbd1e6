#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/time.h"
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
  Descriptors serving;  ///< model, hardware, tp, batch_size, params, precision and features
  double prompt_tokens = 0;
  double output_tokens = 0;
  std::optional<double> ttft_s;
  std::optional<double> tpot_s;
  std::optional<double> latency_s;

  bool operator==(const InferenceSample&) const = default;
};

/// A valid event of any type. No name in it holds a NUL byte, which ends names in store keys.
struct Event {
  std::string cluster{kDefaultCluster};
  std::variant<JobMessage, NodeEvent, PowerMessage, InferenceSample, JobList> body;
  /// The event said `default`, which is also the cluster of those that name none.
  bool says_default = false;
  /// Those of the nodes in `body` that were written with a domain, as they were written.
  std::vector<std::string> full_node_names;

  bool operator==(const Event&) const = default;
};

/// The families of events, in the order of `Event::body`. A list of jobs belongs with jobs.
enum class Feed : std::uint8_t { kJobs, kFaults, kPower, kInference };
template <>
inline constexpr auto kNames<Feed> = names("jobs", "faults", "power", "inference");

/// Every value of an event's `type` field.
inline constexpr auto kEventTypes =
    names("job.checkpoint", "job.degraded", "job.ended", "job.paused", "job.progress",
          "job.resumed", "job.started", "job.submitted", "pod.ended", "pod.started", "job.error",
          "gpu.fault", "gpu.repaired", "node.state", "node.maintenance", "gpu.last_xid",
          "power.reading", "inference.sample", "jobs.listed");

inline Feed feed_of(const Event& event) {
  return std::holds_alternative<JobList>(event.body) ? Feed::kJobs
                                                     : static_cast<Feed>(event.body.index());
}

Time time_of(const Event& event);

/// The event's position in `kEventTypes`.
std::size_t type_index_of(const Event& event);

}  // namespace fleetpulse
