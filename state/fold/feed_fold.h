#pragma once

#include <absl/container/btree_map.h>

#include <optional>
#include <string>
#include <vector>

#include "models/goodput/feed_outages.h"
#include "state/store/store.h"

namespace fleetpulse::state {

/// When one cluster's feed was heard, and the outages between.
class FeedFold {
 public:
  FeedFold(Store& store, std::string cluster);

  void add(const Event& event);

  /// Stores what was added, and returns the times that have become an outage or ceased to be one.
  TimeRange fold();

  /// For retention: makes the outages before `horizon` final, and lets go of their minutes.
  void seal(Time horizon);

  /// In order.
  const std::vector<TimeRange>& outages() const { return outages_; }
  /// Absent if an event as late as `last_event` shows that the feed outlived its silent sources.
  std::optional<goodput::Silence> silence(Time last_event) const;

 private:
  void note(const goodput::FeedMinute& minute);
  /// Returns the first minute that has changed.
  std::optional<Time> store_minutes();
  goodput::FeedOutages find_outages(Time& from) const;
  TimeRange replace_outages(Time from, const std::vector<TimeRange>& found);

  Store& store_;
  std::string cluster_;
  absl::btree_map<Time, goodput::FeedMinute> pending_;
  goodput::FeedMinute latest_{kDistantPast};  // Most events fall in the minute of the one before.
  Time sealed_until_;
  Time last_heard_ = kDistantPast;
  std::vector<TimeRange> outages_;
  std::optional<goodput::Silence> silence_;
};

}  // namespace fleetpulse::state
