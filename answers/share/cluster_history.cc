#include "answers/share/cluster_history.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <ranges>
#include <tuple>

#include "answers/expiry.h"
#include "answers/goodput/ledgers.h"
#include "answers/goodput/misdated.h"
#include "answers/jobs/status.h"
#include "answers/selection.h"
#include "base/time_zone.h"
#include "models/cost/prices.h"
#include "models/share/pool.h"
#include "state/tables/long_totals.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {

using state::Snapshot;

namespace {

/// Spreads each kept day evenly over its hours, since shares are worked out by the hour.
void add_kept_days(const Snapshot& snapshot, const std::string& cluster, TimeRange range,
                   std::span<const Time> cuts, share::Usage& usage) {
  std::map<std::tuple<Time, Time, std::string, std::string>, goodput::Totals> days;
  visit_kept_totals(snapshot, cluster, range, [&](const state::KeptRow& row) {
    days[{row.day.from, row.day.to, row.labels.team, row.labels.hardware}] += row.kept.totals;
  });
  for (const auto& [key, totals] : days) {
    const auto& [from, to, team, hardware] = key;
    const TimeRange day = reliability::overlap({from, to}, usage.known());
    const double price = share::price_of(hardware, *snapshot.site, cluster, from);
    for (const TimeRange part : parts_of(day, cuts)) {
      for (Time start = part.from; start < part.to; start = floor_to(start, kHour) + kHour) {
        const Time end = std::min(floor_to(start, kHour) + kHour, part.to);
        const double fraction = to_hours(end - start) / to_hours(day.to - day.from);
        usage.add(start, team, price, fraction * goodput::to_gpu_hours(totals.allocated),
                  fraction * goodput::to_gpu_hours(totals.queued));
      }
    }
  }
}

/// `range` is of whole hours.
void add_stored_hours(const Snapshot& snapshot, const std::string& cluster, TimeRange range,
                      share::Usage& usage) {
  std::map<std::pair<Time, std::string>, std::vector<double>> prices;  // By day and hardware.
  std::vector<share::Usage::Entry> entries;
  const auto add = [&](Time day, state::Name team, state::Name hardware,
                       const state::DayOfHours& hours) {
    std::vector<double>& by_hour = prices[{day, std::string{hardware}}];
    for (Time hour = day; by_hour.size() < hours.size(); hour += kHour) {
      by_hour.push_back(share::price_of(hardware, *snapshot.site, cluster, hour));
    }
    entries.clear();
    for (Time hour = std::max(day, range.from); hour < std::min(day + kDay, range.to);
         hour += kHour) {
      const auto index = static_cast<std::size_t>((hour - day) / kHour);
      const auto& [allocated, queued] = hours[index];
      entries.push_back({hour,
                         by_hour[index],
                         {goodput::to_gpu_hours(allocated), goodput::to_gpu_hours(queued)}});
    }
    usage.add(team, entries);
  };
  state::kHoursOfTeams.scan(
      snapshot.store, state::kHoursOfTeams.during(cluster, {floor_to(range.from, kDay), range.to}),
      add);
}

}  // namespace

std::vector<share::WaitingJob> waiting_jobs(const Snapshot& snapshot, const std::string& cluster) {
  const Rules& rules = snapshot.site->rules;
  JobsPage queued = list_jobs(snapshot, {.cluster = cluster,
                                         .state = JobState::kQueued,
                                         .limit = std::numeric_limits<std::size_t>::max()});
  std::vector<share::WaitingJob> waiting;
  for (JobSummary& job : queued.jobs) {
    if (job.descriptors.gpus > 0. && snapshot.now - job.last_event < rules.job_expiry) {
      const JobWait wait = wait_of(snapshot, job);
      waiting.push_back({std::move(job.job), std::move(job.descriptors), wait.since,
                         share::is_blocking(wait.reason) ? wait.reason : ""});
    }
  }
  std::ranges::stable_sort(waiting, {}, &share::WaitingJob::since);
  return waiting;
}

share::Usage usage_of(const Snapshot& snapshot, const std::string& cluster, TimeRange range,
                      std::vector<Time> cuts) {
  const TimeRange known{std::max(range.from, start_of_history(snapshot, cluster)),
                        std::min(range.to, snapshot.now)};
  const reliability::ClusterNodes nodes = load_nodes_since(snapshot, cluster, known.from);
  // Budgets and their periods begin at midnight, which in some zones is in the middle of an hour.
  const std::string& zone = snapshot.site->time_zone;
  std::ranges::copy(period_starts_off_the_hour(known, kDay, zone), std::back_inserter(cuts));
  for (const TimeRange span : cost::spans_of_equal_rates(*snapshot.site, cluster, known)) {
    if (span.from != known.from && span.from != floor_to(span.from, kHour)) {
      cuts.push_back(span.from);
    }
  }
  cuts.push_back(range.from);
  std::ranges::sort(cuts);
  share::Usage usage{known, nodes.size, cuts, zone};
  if (known.empty()) {
    return usage;
  }
  for (const auto& [name, node] : nodes.nodes) {
    for (const auto& [during, gpus] : node.installed(nodes.gpus_per_node)) {
      for (const TimeRange outage : node.outages_of_known_length()) {
        usage.add_outage(reliability::overlap(outage, during), gpus);
      }
    }
  }
  const TimeRange hours =
      reliability::overlap(range, {floor_to(known.from, kHour), ceil_to(known.to, kHour)});
  const StoredAndRagged parts{parts_of(widened(snapshot, cluster, hours), cuts), kHour};
  for (const TimeRange part : parts.stored) {
    add_stored_hours(snapshot, cluster, part, usage);
  }
  visit_unstored_totals(
      snapshot, cluster, parts, state::Detail::kTeam, kHour,
      [&](Time hour, const goodput::Labels& labels, const goodput::Totals& totals) {
        usage.add(hour, labels.team,
                  share::price_of(labels.hardware, *snapshot.site, cluster, hour),
                  goodput::to_gpu_hours(totals.allocated), goodput::to_gpu_hours(totals.queued));
      });
  add_kept_days(snapshot, cluster, range, cuts, usage);
  return usage;
}

void visit_attempts(const Snapshot& snapshot, const std::string& cluster, TimeRange range,
                    const AttemptVisitor& visit) {
  state::kAttemptsByEnd.scan(snapshot.store, state::kAttemptsByEnd.starting_at(range.from, cluster),
                             [&](Time, state::Name job, state::AttemptIndex index, Time began) {
                               std::optional account =
                                   began < range.to
                                       ? state::kAccounts.get(snapshot.store, cluster, job, index)
                                       : std::nullopt;
                               if (account && account->attempt.has_gpus()) {
                                 visit(job, std::move(account->attempt));
                               }
                             });
}

void visit_outlines(const Snapshot& snapshot, const std::string& cluster, TimeRange range,
                    const OutlineVisitor& take, const AttemptVisitor& visit_rest) {
  std::vector<std::tuple<Time, std::string, std::int64_t>> unread;  // All ended on one day.
  const auto read_accounts = [&] {
    std::ranges::sort(unread);
    for (const auto& [end, job, index] : std::exchange(unread, {})) {
      visit_rest(job, state::kAccounts.get(snapshot.store, cluster, job, state::AttemptIndex{index})
                          .value()
                          .attempt);
    }
  };
  state::visit_attempt_outlines(
      snapshot.store, cluster, range,
      [&](state::Name team, state::Name job, const state::AttemptOutline& outline) {
        if (take(team, outline)) {
          return;
        }
        if (!unread.empty() && std::get<Time>(unread.back()) < floor_to(outline.end, kDay)) {
          read_accounts();
        }
        unread.emplace_back(outline.end, job, outline.index);
      });
  read_accounts();
  visit_attempts(snapshot, cluster, {kDistantFuture, range.to}, visit_rest);
}

void read_back_from(const Snapshot& snapshot, const std::string& cluster, std::string_view job,
                    Time time, const std::function<bool(const JobEvent&)>& visit) {
  state::kJobEvents.scan(
      snapshot.store, state::kJobEvents.starting_at(state::ChunkId{time}, cluster, job),
      [&](state::Name, state::ChunkId, const std::vector<JobEvent>& events) {
        return std::ranges::all_of(events | std::views::reverse, std::cref(visit));
      });
}

}  // namespace fleetpulse::answers
