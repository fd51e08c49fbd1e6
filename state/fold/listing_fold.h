#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "models/goodput/listings.h"
#include "state/store/store.h"

namespace fleetpulse::state {

/// Stores what one cluster's job lists (such as squeue's) show, and infers the ends of the jobs
/// that drop off them.
class ListingFold {
 public:
  ListingFold(Store& store, std::string cluster);

  void add(const JobList& list);
  /// Call it for each job event that is not inferred, with the job's JobFold::unsettled_until.
  void add(const std::string& job, const JobEvent& event, Time unsettled_until);

  /// Forgets what lists have shown of the job. Its inferred events are the caller's to erase.
  void erase_job(std::string_view job);
  /// Has the next fold take back the ends that were inferred from them.
  void erase_complete_lists();

  /// What lists have shown of the job. Absent if none has shown it.
  std::optional<goodput::JobListings> stored(std::string_view job) const;

  /// `fold` calls `visit(job, before, after)` for each job whose record changed. Store all events
  /// first.
  using Visitor = std::function<void(const std::string&, const goodput::JobListings&,
                                     const goodput::JobListings&)>;
  void fold(const Visitor& visit);

 private:
  struct Change {
    goodput::JobListings before;
    goodput::JobListings after;
    bool is_newly_listed = false;  ///< Listed as running; its end may already be stored.
  };
  Change& to_change(std::string_view job);
  void store(const std::string& job, const Change& change);

  Store& store_;
  std::string cluster_;
  goodput::CompleteLists lists_;
  bool has_new_complete_list_ = false;
  bool has_listed_jobs_;  // Saves look-ups in a cluster without lists or pods.
  absl::flat_hash_map<std::string, Change> changes_;
};

}  // namespace fleetpulse::state
