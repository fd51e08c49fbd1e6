#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/json/value.h"
#include "connectors/formats/scheduler/listing.h"

namespace fleetpulse::formats {

/// Turns one input's pods into `jobs.listed` events: the pods of each Kubernetes list together, and
/// other pods one by one. `Output::memory` holds the instance.
class PodList {
 public:
  /// An empty list counts as a list of pods, since nothing in it tells its kind.
  void begin(bool is_empty, const Output& output);
  /// Call for every pod. `job` is empty for a pod without GPUs.
  void add(JsonValue pod, std::string job, bool is_deleted, Output& output);
  /// Adds a job that has no pods yet to the list that is open, if one is.
  void add_wait(ListedJob wait);
  /// Do not call for a list that was cut short. Its pods are then not listed at all.
  void end(bool has_next_page, Output& output);

  bool is_open() const { return is_open_; }
  /// Called as each list ends, to report the pods that were held back for the rest of it.
  std::function<void()> on_end = [] {};

 private:
  std::optional<Listing> list_;
  std::optional<PollClock> clock_;
  std::optional<Time> newest_;  ///< The newest time in the pods outside lists.
  std::int64_t rejections_before_ = 0;
  bool is_open_ = false;
  bool is_empty_ = false;
  bool follows_page_ = false;
  std::optional<std::vector<std::string>> only_pod_terms_;  ///< Set while the list has one pod.
};

/// A pod as an entry of a list. Nothing for one that has ended.
std::optional<ListedJob> listed_pod(JsonValue pod, std::string job);

/// Whether the JSON of a list, less its items, has a `continue` token.
bool has_next_page(std::string_view json);

}  // namespace fleetpulse::formats
