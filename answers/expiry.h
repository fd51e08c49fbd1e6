#pragma once

// Questions about the time of which `history_days` has left only daily totals. `cluster` is a
// question's own: absent for all clusters, and perhaps not known.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "answers/question.h"
#include "state/tables/expiry.h"

namespace fleetpulse::answers {

/// Before this, some selected cluster has only totals. kDistantPast if nothing has expired.
Time expired_before(const state::Snapshot& snapshot, const std::optional<std::string>& cluster);

/// Throws an http::Problem if anything has expired from `from` on.
void require_detail(const state::Snapshot& snapshot, const std::optional<std::string>& cluster,
                    Time from);

/// The kept day that an end of `range` falls inside, if there is one.
std::optional<TimeRange> day_cut_by(const state::Snapshot& snapshot,
                                    const std::optional<std::string>& cluster, TimeRange range);
/// Throws an http::Problem if there is such a day.
void require_whole_days(const state::Snapshot& snapshot, const std::optional<std::string>& cluster,
                        TimeRange range);

/// Like `range`, for a question that also reads kept totals.
TimeRange range_of_totals(const Asking& asking);

/// Visits the totals of expired jobs, which `visit_totals` leaves out. `cluster` must be known.
void visit_kept_totals(const state::Snapshot& snapshot, const std::string& cluster, TimeRange range,
                       const std::function<void(const state::KeptRow&)>& visit);

/// A sentence for people that begins with what has expired, and goes on with `consequence`.
std::string note_on_expiry(const state::Snapshot& snapshot, Time before,
                           std::string_view consequence);

}  // namespace fleetpulse::answers
