#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "models/goodput/sightings.h"
#include "state/store/store.h"

namespace fleetpulse::state {

/// One cluster's lists of jobs: stores what they show, and finds the ends that follow.
class ListingFold {
 public:
  ListingFold(Store& store, std::string cluster);

  void add(const JobList& list);
  /// For each real event of a job. `unsettled_until` is that of the job's sightings.
  void add(const std::string& job, const JobEvent& event, Time unsettled_until);

  /// Absent for a job that no list has shown.
  std::optional<goodput::Sightings> stored(std::string_view job) const;

  /// Calls `visit(job, before, after)` where sightings changed. All events must have been stored.
  using Visitor =
      std::function<void(const std::string&, const goodput::Sightings&, const goodput::Sightings&)>;
  void fold(const Visitor& visit);

 private:
  struct Change {
    goodput::Sightings before;
    goodput::Sightings after;
    bool is_newly_listed = false;  ///< As a running job, whose end may already be stored.
  };
  Change& to_change(std::string_view job);
  void store(const std::string& job, const Change& change);

  Store& store_;
  std::string cluster_;
  goodput::CompleteLists lists_;
  bool has_new_complete_list_ = false;
  bool has_listed_jobs_;  // Spares a cluster without lists or pods every look-up.
  absl::flat_hash_map<std::string, Change> changes_;
};

}  // namespace fleetpulse::state
