#pragma once

#include <absl/container/btree_map.h>

#include <optional>
#include <string>
#include <vector>

#include "models/goodput/feed_outages.h"
#include "state/store/store.h"

namespace fleetpulse::state {

/// Records the minutes in which one cluster sent events, and finds the outages of its feed.
class FeedFold {
 public:
  FeedFold(Store& store, std::string cluster);

  void add(const Event& event);

  /// Stores the added events' minutes. Returns a range that covers every outage that appeared or
  /// went.
  TimeRange fold();

  /// Erases the minutes of whole `hours`, unless they are sealed. A fold must follow.
  void erase(TimeRange hours);

  /// For retention: makes the outages before `horizon` final, and erases their minutes.
  void seal(Time horizon);

  /// In time order.
  const std::vector<TimeRange>& outages() const { return outages_; }
  /// The feed's current silence. Absent if `last_event`, the cluster's newest, came after the feed
  /// was overdue: only some sources are silent then.
  std::optional<goodput::Silence> silence(Time last_event) const;

 private:
  void find_last_heard();
  void note(const goodput::FeedMinute& minute);
  /// Returns the first minute that has changed.
  std::optional<Time> store_minutes();
  goodput::FeedOutages find_outages(Time& from) const;
  TimeRange replace_outages(Time from, const std::vector<TimeRange>& found);

  Store& store_;
  std::string cluster_;
  absl::btree_map<Time, goodput::FeedMinute> pending_;
  goodput::FeedMinute latest_{kDistantPast};  // Merges a run of one minute's events.
  Time sealed_until_;
  std::optional<Time> erased_from_;  // Since the last fold.
  Time last_heard_ = kDistantPast;
  std::vector<TimeRange> outages_;
  std::optional<goodput::Silence> silence_;
};

}  // namespace fleetpulse::state
