#include "state/fold/feed_fold.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <ranges>
#include <span>
#include <tuple>
#include <utility>

#include "state/tables/schema.h"

namespace fleetpulse::state {

using goodput::FeedMinute;

FeedFold::FeedFold(Store& store, std::string cluster)
    : store_(store),
      cluster_(std::move(cluster)),
      sealed_until_(kDetailFrom.get(store.view(), cluster_).value_or(kDistantPast)) {
  kFeedOutages.scan(store.view(), kFeedOutages.under(cluster_),
                    [&](Time to, Time from) { outages_.push_back({from, to}); });
  find_last_heard();
  Time from = last_heard_;
  silence_ = find_outages(from).silence;
}

void FeedFold::find_last_heard() {
  last_heard_ = kDistantPast;
  kFeedMinutes.scan(store_.view(), kFeedMinutes.under(cluster_),
                    [&](auto, const std::vector<FeedMinute>& minutes) {
                      std::ranges::for_each(minutes, std::bind_front(&FeedFold::note, this));
                      return last_heard_ == kDistantPast;
                    });
}

void FeedFold::erase(TimeRange hours) {
  hours.from = std::max(hours.from, sealed_until_);
  if (!hours.empty()) {
    erase_rows(store_, {kFeedMinutes.key(cluster_, {hours.to - Duration{1}}),
                        kFeedMinutes.key(cluster_, {hours.from - Duration{1}})});
    erased_from_ = std::min(erased_from_.value_or(hours.from), hours.from);
    find_last_heard();
  }
}

void FeedFold::add(const Event& event) {
  const std::optional minute = FeedMinute::of(event);
  if (!minute || minute->time < sealed_until_) {
    return;
  }
  if (minute->time != latest_.time && latest_.time != kDistantPast) {
    pending_[latest_.time].merge(latest_);
    latest_ = {};
  }
  latest_.merge(*minute);
}

TimeRange FeedFold::fold() {
  if (latest_.time != kDistantPast) {
    pending_[latest_.time].merge(latest_);
    latest_ = {kDistantPast};
  }
  std::optional<Time> from = store_minutes();
  if (const std::optional erased = std::exchange(erased_from_, {})) {
    from = std::min(from.value_or(*erased), *erased);
  }
  if (!from) {
    return {kDistantFuture, kDistantPast};
  }
  const goodput::FeedOutages found = find_outages(*from);
  silence_ = found.silence;
  return replace_outages(*from, found.closed);
}

void FeedFold::seal(Time horizon) {
  sealed_until_ = horizon;
  // Keep the minutes before a silence that spans the horizon: a late event may shorten that
  // silence, which is then judged again.
  Time from = horizon;
  find_outages(from);
  const Descending<Time> newest_dropped{from - goodput::kPeriodLookback - kHour};
  kFeedMinutes.scan_keys(
      store_.snapshot(), kFeedMinutes.starting_at(newest_dropped, cluster_),
      [&](Descending<Time> hour) { kFeedMinutes.erase(store_, cluster_, hour); });
}

std::optional<goodput::Silence> FeedFold::silence(Time last_event) const {
  return silence_ && last_event <= silence_->overdue_at ? silence_ : std::nullopt;
}

void FeedFold::note(const FeedMinute& minute) {
  last_heard_ = minute.was_heard() ? std::max(last_heard_, minute.time) : last_heard_;
}

std::optional<Time> FeedFold::store_minutes() {
  std::optional<Time> first_changed;
  for (auto next = pending_.begin(); next != pending_.end();) {
    const Time hour = floor_to(next->first, kHour);
    std::vector minutes = kFeedMinutes.get_or_default(store_.view(), cluster_, {hour});
    bool has_changed = false;
    for (; next != pending_.end() && next->first < hour + kHour; ++next) {
      auto known = std::ranges::lower_bound(minutes, next->first, {}, &FeedMinute::time);
      if (known == minutes.end() || known->time != next->first) {
        known = minutes.insert(known, {next->first});
      }
      const FeedMinute before = *known;
      known->merge(next->second);
      note(*known);
      if (*known != before) {
        has_changed = true;
        first_changed = first_changed.value_or(next->first);
      }
    }
    if (has_changed) {
      kFeedMinutes.put(store_, cluster_, {hour}, minutes);
    }
  }
  pending_.clear();
  return first_changed;
}

/// Finds the outages from `from` on. First moves `from` back to the previous minute with events,
/// since a change at `from` may end the silence that began there.
goodput::FeedOutages FeedFold::find_outages(Time& from) const {
  const Time changed = from;
  std::vector<FeedMinute> minutes;
  kFeedMinutes.scan(
      store_.view(),
      kFeedMinutes.starting_at(Descending<Time>{last_heard_ + goodput::kLongestWait}, cluster_),
      [&](auto hour, const std::vector<FeedMinute>& of_hour) {
        for (const FeedMinute& minute : of_hour | std::views::reverse) {
          minutes.push_back(minute);
          if (from == changed && minute.time < changed && minute.was_heard()) {
            from = minute.time;
          }
        }
        return from == changed || hour.value >= from - goodput::kPeriodLookback;
      });
  std::ranges::reverse(minutes);
  return goodput::find_outages(minutes, from);
}

TimeRange FeedFold::replace_outages(Time from, const std::vector<TimeRange>& found) {
  const auto first = std::ranges::lower_bound(outages_, from, {}, &TimeRange::from);
  std::vector<TimeRange> changed;
  std::set_symmetric_difference(first, outages_.end(), found.begin(), found.end(),
                                std::back_inserter(changed), [](TimeRange one, TimeRange other) {
                                  return std::tie(one.from, one.to) <
                                         std::tie(other.from, other.to);
                                });
  if (changed.empty()) {
    return {kDistantFuture, kDistantPast};
  }
  for (const TimeRange& outage : std::span{first, outages_.end()}) {
    kFeedOutages.erase(store_, cluster_, outage.to);
  }
  for (const TimeRange& outage : found) {
    kFeedOutages.put(store_, cluster_, outage.to, outage.from);
  }
  outages_.erase(first, outages_.end());
  outages_.insert(outages_.end(), found.begin(), found.end());
  return {changed.front().from, std::ranges::max(changed, {}, &TimeRange::to).to};
}

}  // namespace fleetpulse::state
