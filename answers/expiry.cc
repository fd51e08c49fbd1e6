#include "answers/expiry.h"

#include <fmt/core.h>

#include <algorithm>

#include "answers/goodput/report.h"
#include "answers/parameters.h"
#include "base/time_zone.h"

namespace fleetpulse::answers {
namespace {

/// No day of any time zone is longer.
constexpr Duration kLongestDay = 2 * kDay;

}  // namespace

Time expired_before(const state::Snapshot& snapshot, const std::optional<std::string>& cluster) {
  Time latest = kDistantPast;
  for (const std::string& name : clusters_of(snapshot, {cluster})) {
    latest = std::max(latest, state::kExpiredBefore.get(snapshot.store, name).value_or(latest));
  }
  return latest;
}

void require_detail(const state::Snapshot& snapshot, const std::optional<std::string>& cluster,
                    Time from) {
  if (const Time before = expired_before(snapshot, cluster); from < before) {
    throw http::Problem(
        http::kBadRequest,
        note_on_expiry(snapshot, before, "this needs more, so it can begin no earlier"), "from");
  }
}

std::optional<TimeRange> day_cut_by(const state::Snapshot& snapshot,
                                    const std::optional<std::string>& cluster, TimeRange range) {
  std::optional<TimeRange> cut;
  for (const std::string& name : clusters_of(snapshot, {cluster})) {
    const Time before = expired_before(snapshot, name);
    for (const Time time : {range.from, range.to}) {
      if (time < before) {
        visit_kept_totals(
            snapshot, name, {time - kLongestDay, time},
            [&](const state::KeptRow& row) { cut = time < row.day.to ? row.day : cut; });
      }
    }
  }
  return cut;
}

void require_whole_days(const state::Snapshot& snapshot, const std::optional<std::string>& cluster,
                        TimeRange range) {
  if (const std::optional day = day_cut_by(snapshot, cluster, range)) {
    const std::string& zone = snapshot.site->time_zone;
    throw http::Problem(http::kBadRequest,
                        note_on_expiry(snapshot, expired_before(snapshot, cluster),
                                       fmt::format("the day from {} to {} cannot be divided",
                                                   format_local_time(day->from, zone),
                                                   format_local_time(day->to, zone))),
                        day->from < range.from ? "from" : "to");
  }
}

TimeRange range_of_totals(const Asking& asking) {
  const auto [from, to] = bounds(asking);
  const std::optional cluster = asking.parameters.text("cluster");
  const TimeRange asked = range_of(asking.snapshot, {.cluster = cluster, .from = from, .to = to});
  require_whole_days(asking.snapshot, cluster, asked);
  return asked;
}

void visit_kept_totals(const state::Snapshot& snapshot, const std::string& cluster, TimeRange range,
                       const std::function<void(const state::KeptRow&)>& visit) {
  state::scan_kept_totals(snapshot.store, cluster, snapshot.clusters.at(cluster).info.first_time,
                          range, visit);
}

std::string note_on_expiry(const state::Snapshot& snapshot, Time before,
                           std::string_view consequence) {
  return fmt::format("history_days has left only daily totals of the time before {}; {}",
                     format_local_time(before, snapshot.site->time_zone), consequence);
}

}  // namespace fleetpulse::answers
