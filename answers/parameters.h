#pragma once

// Parameters and fields that several questions share. Each reader throws an http::Problem that
// names the parameter at fault.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "answers/question.h"
#include "answers/selection.h"

namespace fleetpulse::answers {

inline constexpr http::Text kOnlyCluster{"cluster", "NAME", "Only this cluster"};
inline constexpr http::Text kFrom{
    "from", "TIME", "Where the range begins: a date, an RFC 3339 time or a Unix time"};
inline constexpr http::Text kTo{"to", "TIME", "Where it ends: the first instant that is left out"};
inline constexpr http::Integer kLimit{"limit", "The most to list", {1, 1000}, 100};

struct Bounds {
  std::optional<Time> from;
  std::optional<Time> to;
};

/// `from` and `to`, in order. A time without an offset is in `time_zone`, or else the site's.
Bounds bounds(const http::Parameters& parameters, std::string_view time_zone);
Bounds bounds(const Asking& asking);

/// `from` and `to`; by default, all that is stored of `cluster` or of every cluster.
TimeRange range(const Asking& asking);

/// `cluster`, which must be one that is known.
std::optional<std::string> known_cluster(const Asking& asking);
std::string no_such_cluster(const state::Snapshot& snapshot, std::string_view cluster);
std::string no_such_job(std::string_view job, const std::optional<std::string>& cluster);

/// `limit`.
std::size_t page_size(const http::Parameters& parameters);

/// `cluster`, `from`, `to` and `limit`.
Selection selection_of(const Asking& asking);

/// The moment that an answer is of. Absent before the first event.
std::optional<Time> as_of(const state::Snapshot& snapshot);

/// The moment that an answer is of, and the range that it covers.
struct Dateline {
  std::optional<Time> as_of;
  TimeRange range;
};

Dateline dateline(const Asking& asking, TimeRange range);

/// Names `as_of`.
void describe_as_of(json::Object& out, const std::optional<Time>& as_of);
/// Names `from`, `to` and `as_of`.
void describe_dateline(json::Object& out, const Dateline& when);

/// The target of the same question with `cursor` in place of any earlier one.
std::string next_page(std::string_view path, const http::Parameters& parameters,
                      http::Fields cursor);
/// Names `next`.
void describe_next(json::Object& out, const std::optional<std::string>& target);

}  // namespace fleetpulse::answers
