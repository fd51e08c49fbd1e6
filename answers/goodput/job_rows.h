#pragma once

// Reads the rows of many jobs in one pass. A seek in the store costs as much as stepping over
// several rows, and jobs that ran at about the same time mostly have neighbouring ids.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "state/tables/table.h"

namespace fleetpulse::answers {

/// How many jobs to read in one pass: enough to spare most seeks, and few enough to hold decoded.
inline constexpr std::size_t kJobsInBatch = 512;

/// Calls `visit(position in jobs, part, decode)` on each row of `jobs`, which are sorted and
/// distinct. `decode()` gives the row's value. `visit` returns whether it wants more of that job.
template <class Value, class Part, class Visit>
void scan_jobs(const state::View& view, const state::Table<Value, state::Name, Part>& table,
               state::Name cluster, std::span<const std::string> jobs, Visit visit) {
  constexpr int kMostRowsSkipped = 6;
  std::size_t next = 0;
  for (bool must_seek = !jobs.empty(); must_seek;) {
    must_seek = false;
    int skipped = 0;
    const auto take = [&](std::string_view key, std::string_view bytes) {
      const auto [job, part] = table.parts_of(key);
      while (next < jobs.size() && jobs[next] < job) {
        ++next;
      }
      if (next < jobs.size() && jobs[next] == job) {
        skipped = 0;
        next += visit(next, part, [&] { return state::decode<Value>(bytes); }) ? 0 : 1;
      } else {
        must_seek = next < jobs.size() && ++skipped > kMostRowsSkipped;
      }
      return next < jobs.size() && !must_seek;
    };
    view.scan(table.under(cluster, state::Name{jobs[next]}).from,
              table.under(cluster, state::Name{jobs.back()}).to, take);
  }
}

}  // namespace fleetpulse::answers
