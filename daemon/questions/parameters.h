#pragma once

// Parameters that several questions take. Each reader throws an http::Problem that names its own.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/query/selection.h"
#include "daemon/questions/question.h"
#include "daemon/render/dateline.h"

namespace fleetpulse::questions {

inline constexpr Parameter kCluster{"cluster", "NAME", "Only this cluster"};
inline constexpr Parameter kFrom{"from", "TIME", "Where the range begins, such as 2026-03-01"};
inline constexpr Parameter kTo{"to", "TIME", "Where it ends: the first instant that is left out"};
inline constexpr Parameter kLimit{"limit", "N", "The most to list (default 100, up to 1000)"};

struct Bounds {
  std::optional<Time> from;
  std::optional<Time> to;
};

/// `from` and `to`, in order. A time without an offset is in `time_zone`.
Bounds bounds(const http::Parameters& parameters, std::string_view time_zone);

/// `from` and `to`; by default, all that is stored of `cluster` or of every cluster.
TimeRange range(const Asking& asking);

/// `cluster`, which must be one that is known.
std::optional<std::string> known_cluster(const Asking& asking);
std::string no_such_cluster(const pipeline::Snapshot& snapshot, std::string_view cluster);
std::string no_such_job(std::string_view job, const std::optional<std::string>& cluster);

/// `limit`.
std::size_t page_size(const http::Parameters& parameters);

/// A number from `least` to `most`.
std::optional<double> decimal(const http::Parameters& parameters, const std::string& name,
                              double least, double most);

/// `cluster`, `from`, `to` and `limit`.
query::Selection selection_of(const Asking& asking);

render::Dateline dateline(const Asking& asking, std::optional<TimeRange> range = std::nullopt);

/// The target of the same question with `cursor` in place of any earlier one.
std::string next_page(std::string_view path, const http::Parameters& parameters,
                      http::Fields cursor);

}  // namespace fleetpulse::questions
