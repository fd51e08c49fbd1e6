#pragma once

// What schedulers' lists have shown of a job, and the ends that follow when lists stop showing it.
// A listing is one appearance of a job or a pod in such a list.
// Only the latest listing is kept, so polling more often takes no more room.

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/job_event.h"
#include "events/job_list.h"

namespace fleetpulse::goodput {

/// Orders lists. A saved list is dated by the newest time in it, so two can share a time. No job
/// was added between such lists, so the shorter is the later. An incomplete list counts as the
/// shortest.
struct ListStamp {
  Time time = kDistantPast;
  std::int64_t entries = 0;

  static ListStamp of(const JobList& list);

  std::strong_ordering operator<=>(const ListStamp& other) const;
  bool operator==(const ListStamp&) const = default;
};

/// The latest list that showed a job or a pod in one state.
struct LatestListing {
  ListStamp stamp;
  std::string scheduler;
  std::string reason;
  /// The `covers` of the latest filtered list that held the job, which meets those terms.
  std::string filter;
  Time filtered_at = kDistantPast;
  std::optional<Time> expected_start;

  bool operator==(const LatestListing&) const = default;
};

/// The latest complete list of each scheduler and filter.
class CompleteLists {
 public:
  /// Returns whether the list is the latest of its kind.
  bool add(std::string_view scheduler, std::string_view covers, ListStamp stamp);

  /// The time of the latest list that would hold the job, if that is later than the listing.
  std::optional<Time> missed(std::string_view job, ListedState state,
                             const LatestListing& listing) const;

 private:
  struct List {
    ListStamp stamp;
    std::string scheduler;
    std::string covers;
  };
  std::vector<List> lists_;  // Latest first.
};

/// All that lists have shown of one job.
struct JobListings {
  std::map<std::string, LatestListing> running;  ///< By pod, or under "" for the whole job.
  std::optional<LatestListing> waiting;
  Time last_running = kDistantPast;  ///< Kept, like `last_waiting`, after an end.
  Time last_waiting = kDistantPast;
  Time first_held = kDistantFuture;
  Time last_held = kDistantPast;

  std::vector<JobEvent> inferred;       ///< What `infer` last put in the job's timeline.
  Time unsettled_until = kDistantPast;  ///< A trainer's event before this may change `inferred`.
  bool awaits_list = false;             ///< A complete list without the job may change `inferred`.

  void add(const JobList& list, const ListedJob& entry);
  /// A pod's submission or start counts as being listed by Kubernetes. Starts and ends close
  /// earlier listings.
  void add(const JobEvent& event);

  /// Visits the job's events from a time backwards, until the visitor returns false.
  using Walk = std::function<void(Time, const std::function<bool(const JobEvent&)>&)>;

  /// Closes the listings from a list that arrived after the job's end.
  void drop_ended(const Walk& walk_back);

  /// Works out `inferred` anew. It depends on what was listed and reported, never on its own
  /// earlier results, so a real end or a later listing takes an inferred end back.
  void infer(std::string_view job, const CompleteLists& lists, const Walk& walk_back);

  /// A few excerpts of lists that give this record again, if the job's events are added after them.
  std::vector<JobList> excerpts(const std::string& job) const;

  std::string_view wait_reason() const { return waiting ? waiting->reason : std::string_view{}; }

  bool operator==(const JobListings&) const = default;
};

/// Whether a scheduler reports such events. Trainers report the rest.
bool is_scheduler_event(JobEventType type);

/// Inferred events bear a step that no input can, which keeps them from merging with real ones.
inline constexpr std::int64_t kInferredStep = -1;
inline constexpr std::string_view kUnlistedReason = "no longer listed";

}  // namespace fleetpulse::goodput
