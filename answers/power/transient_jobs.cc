#include "answers/power/transient_jobs.h"

#include <algorithm>
#include <unordered_map>

#include "answers/reliability/node_records.h"
#include "models/power/topology.h"
#include "models/power/transient_jobs.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

using power::TransientJobs;
using state::Name;

/// Makes one pass over the attempts that had not ended before the earliest window.
void find_jobs(const state::View& view, Name cluster, std::span<TransientJobs> searches) {
  Time earliest = kDistantFuture;
  for (const TransientJobs& search : searches) {
    earliest = std::min(earliest, search.window().from);
  }
  const auto visit = [&](Time end, Name job, state::AttemptIndex index, Time began) {
    std::optional<goodput::Account> account;  // Read at most once, and only if it is needed.
    for (TransientJobs& search : searches) {
      if (began >= search.window().to || end < search.window().from) {
        continue;
      }
      if (!account) {
        account = state::kAccounts.get(view, cluster, job, index);
      }
      if (account) {
        search.add(job, account->attempt);
      }
    }
  };
  state::kAttemptsByEnd.scan(view, state::kAttemptsByEnd.starting_at(earliest, cluster), visit);
}

bool checkpointed(const state::View& view, Name cluster, Name job, const TransientJobs& search) {
  bool found = false;
  const state::ChunkId latest{search.checkpoints_until()};
  state::kJobEvents.scan(view, state::kJobEvents.starting_at(latest, cluster, job),
                         [&](Name, state::ChunkId after, const std::vector<JobEvent>& events) {
                           found = std::ranges::any_of(events, [&](const JobEvent& event) {
                             return search.is_coinciding_checkpoint(event);
                           });
                           return !found && after.value >= search.window().from;
                         });
  return found;
}

}  // namespace

void add_jobs(const state::Snapshot& snapshot, std::string_view cluster,
              const power::Hierarchy& hierarchy, std::span<power::Transient> transients) {
  std::unordered_map<std::string_view, TransientJobs::Nodes> nodes_by_board;
  for (const Rack& rack : snapshot.site->spec_of(cluster).racks) {
    const std::vector<std::string> names = nodes_in_rack(snapshot.store, cluster, rack);
    for (const std::string_view board : hierarchy.path_to_root(rack.board)) {
      nodes_by_board[board].insert(names.begin(), names.end());
    }
  }
  std::vector<TransientJobs> searches;
  for (power::Transient& transient : transients) {
    const auto* const nodes = transient.board ? &nodes_by_board[*transient.board] : nullptr;
    if (nodes == nullptr || !nodes->empty()) {
      searches.emplace_back(transient, nodes);
    }
  }
  if (searches.empty()) {
    return;
  }
  find_jobs(snapshot.store, cluster, searches);
  for (TransientJobs& search : searches) {
    for (power::FedJob& job : search.finish()) {
      job.coincided[power::Trigger::kCheckpoint] =
          checkpointed(snapshot.store, cluster, job.job, search);
    }
  }
}

}  // namespace fleetpulse::answers
