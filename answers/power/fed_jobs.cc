#include "answers/power/fed_jobs.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "answers/reliability/node_records.h"
#include "models/power/topology.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

using goodput::Attempt;
using power::FedJob;
using power::Transient;
using power::Trigger;
using state::Name;
using Nodes = std::unordered_set<std::string>;

constexpr std::size_t kJobsListed = 10;
/// Allows for the clocks of meters and hosts, and for the time between a trainer's reports.
constexpr Duration kSlack = kMinute;
/// A checkpoint is reported when it ends, which is looked for this long after a transient.
constexpr Duration kLongestCheckpoint = 30 * kMinute;

/// One transient, and the jobs found for it so far.
struct Inquiry {
  Transient& transient;
  TimeRange window;
  const Nodes* nodes = nullptr;  ///< Null for the whole cluster.
  std::map<std::string, FedJob, std::less<>> jobs;
};

/// The last of `changes` made before `time`, or else the first.
const auto& as_of(const auto& changes, Time time) {
  const auto later =
      std::ranges::partition_point(changes, [&](const auto& change) { return change.from < time; });
  return later == changes.begin() ? *later : *std::prev(later);
}

/// Nothing if none of the attempt's nodes is among those in question.
std::optional<double> gpus_fed(const Attempt& attempt, const Inquiry& inquiry) {
  const double gpus = attempt.sizes.empty() ? 0 : as_of(attempt.sizes, inquiry.window.to).gpus;
  if (inquiry.nodes == nullptr) {
    return gpus;
  }
  if (attempt.placements.empty()) {
    return std::nullopt;
  }
  const std::vector<std::string>& held = as_of(attempt.placements, inquiry.window.to).nodes;
  const auto fed =
      std::ranges::count_if(held, [&](const auto& node) { return inquiry.nodes->contains(node); });
  if (fed == 0) {
    return std::nullopt;
  }
  return gpus * static_cast<double>(fed) / static_cast<double>(held.size());
}

/// Load rises when training begins, and falls when it ceases, as well as at the attempt's ends.
void note_starts_and_stops(const Attempt& attempt, TimeRange window, FedJob& job) {
  const auto note = [&](Trigger trigger, std::optional<Time> time) {
    job.did[trigger] = job.did[trigger] || (time && window.contains(*time));
  };
  note(Trigger::kStart, attempt.start);
  for (const goodput::Stretch& stretch : attempt.stretches) {
    note(Trigger::kStart, stretch.from);
  }
  for (const goodput::Stop& stop : attempt.stops) {
    note(Trigger::kStop, stop.kind == goodput::StopKind::kRestart ? stop.last_progress : stop.time);
  }
  if (attempt.end) {
    note(Trigger::kStop, attempt.end->stop.time);
    note(Trigger::kStop, attempt.end->stop.last_progress);
  }
}

void add_attempt(Name name, const Attempt& attempt, Inquiry& inquiry) {
  if (attempt.start >= inquiry.window.to) {
    return;
  }
  if (const auto gpus = gpus_fed(attempt, inquiry)) {
    FedJob& job = inquiry.jobs[std::string(name)];
    job.job = name;
    job.gpus = std::max(job.gpus, *gpus);
    note_starts_and_stops(attempt, inquiry.window, job);
  }
}

/// One pass over the attempts that ended after the earliest window, or have not ended.
void find_jobs(const state::View& view, Name cluster, std::span<Inquiry> inquiries) {
  const Time earliest = std::ranges::min(
      inquiries | std::views::transform([](const Inquiry& each) { return each.window.from; }));
  state::kAttemptsByEnd.scan(view, state::kAttemptsByEnd.starting_at(earliest, cluster),
                             [&](Time end, Name job, state::AttemptIndex index, Time began) {
                               std::optional<goodput::Account> account;
                               for (Inquiry& inquiry : inquiries) {
                                 if (began >= inquiry.window.to || end < inquiry.window.from) {
                                   continue;
                                 }
                                 if (!account) {
                                   account = state::kAccounts.get(view, cluster, job, index);
                                 }
                                 if (account) {
                                   add_attempt(job, account->attempt, inquiry);
                                 }
                               }
                             });
}

bool checkpointed(const state::View& view, Name cluster, Name job, TimeRange window) {
  bool found = false;
  const state::ChunkId latest{window.to + kLongestCheckpoint};
  state::kJobEvents.scan(view, state::kJobEvents.starting_at(latest, cluster, job),
                         [&](Name, state::ChunkId after, const std::vector<JobEvent>& events) {
                           found = std::ranges::any_of(events, [&](const JobEvent& event) {
                             return event.type == JobEventType::kCheckpoint &&
                                    event.time >= window.from &&
                                    event.time - event.duration < window.to &&
                                    event.time < latest.value;
                           });
                           return !found && after.value >= window.from;
                         });
  return found;
}

void conclude(const state::View& view, Name cluster, Inquiry& inquiry) {
  std::vector<FedJob>& jobs = inquiry.transient.largest_jobs;
  std::ranges::copy(inquiry.jobs | std::views::values, std::back_inserter(jobs));
  inquiry.transient.job_count = jobs.size();
  std::ranges::stable_sort(jobs, std::greater{}, &FedJob::gpus);
  jobs.resize(std::min(jobs.size(), kJobsListed));
  for (FedJob& job : jobs) {
    job.did[Trigger::kCheckpoint] = checkpointed(view, cluster, job.job, inquiry.window);
  }
}

}  // namespace

void add_jobs(const state::Snapshot& snapshot, std::string_view cluster,
              const power::Hierarchy& hierarchy, std::span<Transient> transients) {
  std::unordered_map<std::string_view, Nodes> nodes_by_board;
  for (const Rack& rack : power::cluster_spec(*snapshot.site, cluster).racks) {
    const std::vector<std::string> names = nodes_in_rack(snapshot.store, cluster, rack);
    nodes_by_board[rack.board].insert(names.begin(), names.end());
    for (const std::string_view above : hierarchy.ancestors(rack.board)) {
      nodes_by_board[above].insert(names.begin(), names.end());
    }
  }
  std::vector<Inquiry> inquiries;
  for (Transient& transient : transients) {
    const Nodes* const nodes = transient.board ? &nodes_by_board[*transient.board] : nullptr;
    if (nodes == nullptr || !nodes->empty()) {
      const TimeRange window{transient.movement.since - kSlack,
                             transient.minute + kMinute + kSlack};
      inquiries.push_back({.transient = transient, .window = window, .nodes = nodes});
    }
  }
  if (inquiries.empty()) {
    return;
  }
  find_jobs(snapshot.store, cluster, inquiries);
  for (Inquiry& inquiry : inquiries) {
    conclude(snapshot.store, cluster, inquiry);
  }
}

}  // namespace fleetpulse::answers
