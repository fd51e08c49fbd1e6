#include "answers/reliability/nodes.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "answers/goodput/ledgers.h"
#include "state/tables/names.h"
#include "state/tables/schema.h"
#include "state/tables/totals.h"

namespace fleetpulse::answers {
namespace {

using state::Name;

constexpr double kWatchedProbability = 0.1;
constexpr std::int64_t kFailuresOfASuspectGpu = 3;
/// Testing a node for job deaths reads all its attempts, so only those with the most are tested.
constexpr std::size_t kMaxTestedForDeaths = 100;

using Assessments = std::map<std::string, NodeAssessment>;

NodeAssessment assess(const NodeRecord& record, TimeRange range, Time now) {
  NodeAssessment node{.status = record.latest,
                      .is_down = record.is_out_at(now),
                      .exposure = {.days = record.days_in_service()}};
  std::map<std::string, std::int64_t> by_gpu;
  for (const NodeFailure& failure : record.failures) {
    node.last_failure = failure.time;
    if (failure.is_shared) {
      ++node.shared_failures;
      continue;
    }
    ++node.exposure.failures;
    ++node.failures_by_cause[failure.cause];
    ++by_gpu[failure.gpu];
  }
  for (const auto& [gpu, failures] : by_gpu) {
    if (failures >= kFailuresOfASuspectGpu && 2 * failures > node.exposure.failures) {
      node.suspect_gpu = gpu;
    }
  }
  node.warnings = std::ranges::count_if(record.history.faults, [&](const reliability::Fault& each) {
    return each.severity == Severity::kWarning && range.contains(each.id.time);
  });
  node.times_out_of_service =
      std::ranges::count_if(record.out, [&](TimeRange out) { return range.contains(out.from); });
  return node;
}

void judge_failures(const ClusterNodes& cluster, Assessments& nodes) {
  std::map<std::string_view, std::size_t> pools{{"", 0}};
  std::vector<reliability::NodeExposure> exposures;
  for (auto& [name, node] : nodes) {
    node.exposure.pool = pools.try_emplace(node.status.hardware, pools.size()).first->second;
    exposures.push_back(node.exposure);
  }
  exposures.resize(exposures.size() + static_cast<std::size_t>(cluster.unseen),
                   {.days = cluster.unseen_days /
                            static_cast<double>(std::max<std::int64_t>(cluster.unseen, 1))});
  const std::vector verdicts = reliability::find_lemons(exposures);
  auto verdict = verdicts.begin();
  for (auto& [name, node] : nodes) {
    node.verdict = *verdict++;
  }
}

/// A node's part in the deaths whose logs say where the job failed first.
struct FirstFailures {
  std::set<std::pair<std::size_t, Time>> user_days;
  std::set<std::size_t> users;
  double expected = 0;  ///< Were each of a job's nodes as likely to fail first.

  reliability::JobDeaths deaths() const {
    return {std::ssize(user_days), std::ssize(users), expected};
  }
};

using FirstFailuresByNode = std::map<std::string, FirstFailures>;

/// Shares one first failure among the nodes that the job held.
void expect_first_failure(const state::View& view, Name cluster, const JobInterruption& stop,
                          const std::string& first, FirstFailuresByNode& by_node) {
  std::span<const std::string> held = stop.nodes;
  const auto account =
      held.empty() ? state::kAccounts.get(view, cluster, stop.job, stop.attempt) : std::nullopt;
  if (account) {
    for (const goodput::Placement& placement : account->attempt.placements) {
      if (held.empty() || placement.from < stop.interruption.time) {
        held = placement.nodes;
      }
    }
  }
  if (std::ranges::find(held, first) == held.end()) {
    held = {&first, 1};  // With nothing to compare it with, the failure is no evidence.
  }
  for (const std::string& node : held) {
    by_node[node].expected += 1 / static_cast<double>(held.size());
  }
}

/// Charges nodes with the interruptions that they caused, and with the jobs that died on them for
/// no known reason. Returns how many such deaths there were.
std::int64_t charge_interruptions(const state::Snapshot& snapshot, const std::string& cluster,
                                  TimeRange range, Assessments& nodes,
                                  FirstFailuresByNode& firsts) {
  std::map<std::string, std::size_t> users;
  std::vector<std::tuple<NodeAssessment*, std::size_t, Time, bool>> deaths;
  visit_interruptions(snapshot, cluster, range, [&](const JobInterruption& stop) {
    if (const auto blamed = nodes.find(stop.node()); blamed != nodes.end()) {
      ++blamed->second.interruptions;
      blamed->second.waste += waste_of(stop, *snapshot.site);
    }
    if (stop.interruption.infrastructure) {
      return;
    }
    const std::size_t user = users.try_emplace(stop.labels.user, users.size()).first->second;
    // A log that says where the job failed first clears its other nodes, however many they are.
    std::span<const std::string> suspects = stop.nodes;
    if (const auto& failure = stop.interruption.failure) {
      if (const auto first = nodes.find(failure->suspect_node()); first != nodes.end()) {
        ++first->second.first_failures;
        suspects = {&first->first, 1};
        firsts[first->first].users.insert(user);
        firsts[first->first].user_days.emplace(user, floor_to(stop.interruption.time, kDay));
        expect_first_failure(snapshot.store, cluster, stop, first->first, firsts);
      }
    }
    for (const std::string& name : suspects) {
      if (const auto node = nodes.find(name); node != nodes.end()) {
        deaths.emplace_back(&node->second, user, floor_to(stop.interruption.time, kDay),
                            name != suspects.front());
      }
    }
  });

  std::ranges::sort(deaths);
  std::int64_t total = 0;
  const auto* previous = deaths.data() + deaths.size();
  for (const auto& death : deaths) {
    const auto& [node, user, day, is_counted_elsewhere] = death;
    const bool is_new_user =
        &death == deaths.data() || std::get<0>(*previous) != node || std::get<1>(*previous) != user;
    if (is_new_user || std::get<Time>(*previous) != day) {
      ++node->job_deaths.count;
      node->job_deaths.users += is_new_user ? 1 : 0;
      total += is_counted_elsewhere ? 0 : 1;
    }
    previous = &death;
  }
  return total;
}

double attempts_on(const state::View& view, Name cluster, Name node, TimeRange range) {
  double attempts = 0;
  state::kAttemptsByNode.scan(view, state::kAttemptsByNode.starting_at(range.from, cluster, node),
                              [&](Name, Time end, Name, state::AttemptIndex, state::NodeUse) {
                                attempts += end < range.to ? 1 : 0;
                                return end < range.to;
                              });
  return attempts;
}

void judge_job_deaths(const state::Snapshot& snapshot, const std::string& cluster, TimeRange range,
                      Assessments& nodes) {
  FirstFailuresByNode firsts;
  const auto deaths =
      static_cast<double>(charge_interruptions(snapshot, cluster, range, nodes, firsts));
  double attempts = 0;
  visit_totals(snapshot, cluster, {.range = range}, goodput::Ledger::kAllTime,
               [&](Time, const goodput::Labels&, const goodput::Totals& totals) {
                 attempts += static_cast<double>(totals.attempts);
               });
  std::vector<NodeAssessment*> suspects;
  for (auto& [name, node] : nodes) {
    if (node.job_deaths.users > 1) {
      suspects.push_back(&node);
    }
  }
  keep_greatest(suspects, kMaxTestedForDeaths,
                [](const NodeAssessment* node) { return node->job_deaths.count; });
  for (NodeAssessment* const node : suspects) {
    // A node that kills jobs at once takes many, so it is held against the others alone.
    const double own = std::max(attempts_on(snapshot.store, cluster, node->node, range), 1.);
    const double others_deaths = std::max(deaths - static_cast<double>(node->job_deaths.count), 0.);
    node->job_deaths.expected = own * (others_deaths + 1) / (std::max(attempts - own, 0.) + 1);
    node->kills_jobs = reliability::kills_jobs(node->job_deaths, nodes.size());
    // A node that is in most attempts has no others to be held against, except in its own jobs.
    const reliability::JobDeaths first = firsts[node->node].deaths();
    const bool fails_first = reliability::kills_jobs(first, nodes.size());
    if (!node->kills_jobs && (fails_first || first.count == node->job_deaths.count)) {
      node->job_deaths = first;
      node->kills_jobs = fails_first;
    }
  }
}

NodeAction action_for(const NodeAssessment& node) {
  if (node.verdict.is_lemon) {
    return node.suspect_gpu.empty() ? NodeAction::kRepair : NodeAction::kReplaceGpu;
  }
  if (node.kills_jobs) {
    return NodeAction::kDiagnose;
  }
  return node.exposure.failures > 1 && node.verdict.probability >= kWatchedProbability
             ? NodeAction::kWatch
             : NodeAction::kNone;
}

Assessments assess_all(const state::Snapshot& snapshot, const std::string& cluster,
                       const ClusterNodes& records, TimeRange range) {
  Assessments nodes;
  for (const auto& [name, record] : records.nodes) {
    NodeAssessment& node =
        nodes.emplace_hint(nodes.end(), name, assess(record, range, snapshot.now))->second;
    node.cluster = cluster;
    node.node = name;
  }
  judge_failures(records, nodes);
  judge_job_deaths(snapshot, cluster, range, nodes);
  for (auto& [name, node] : nodes) {
    node.action = action_for(node);
  }
  return nodes;
}

ClusterFailures summarize(const ClusterNodes& records, const Assessments& nodes) {
  ClusterFailures sum{.nodes = records.unseen,
                      .node_days = records.unseen_days,
                      .lacks_sound_nodes = records.lacks_sound_nodes};
  for (const auto& [name, node] : nodes) {
    sum.nodes += records.nodes.at(name).in_cluster.to > records.watched.from ? 1 : 0;
    sum.nodes_down += node.is_down ? 1 : 0;
    sum.failures += node.exposure.failures + node.shared_failures;
    sum.node_days += node.exposure.days;
    if (node.is_lemon()) {
      sum.lemons.push_back(name);
      sum.lemons_in_service += node.is_down ? 0 : 1;
    }
  }
  return sum;
}

template <class Item, class TimeOf>
void keep_newest(std::vector<Item>& items, const Selection& selection, TimeOf time_of) {
  std::erase_if(items, [&](const Item& item) { return !selection.range.contains(time_of(item)); });
  keep_greatest(items, selection.limit, time_of);
}

}  // namespace

NodeRanking rank_nodes(const state::Snapshot& snapshot, const Selection& selection) {
  NodeRanking ranking;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    const ClusterNodes records = load_nodes(snapshot, cluster, selection.range);
    if (records.nodes.empty()) {
      continue;
    }
    Assessments nodes = assess_all(snapshot, cluster, records, selection.range);
    ranking.clusters.emplace_back(summarize(records, nodes)).cluster = cluster;
    for (auto& [name, node] : nodes) {
      if (node.last_failure || node.is_down || node.is_lemon() || node.first_failures > 0) {
        ranking.nodes.push_back(std::move(node));
      }
    }
  }
  keep_greatest(ranking.nodes, selection.limit, [](const NodeAssessment& node) {
    return std::tuple{node.is_lemon(), node.kills_jobs, node.exposure.failures > 0,
                      node.verdict.probability};
  });
  return ranking;
}

std::vector<NodeDetail> find_node(const state::Snapshot& snapshot, const Selection& selection,
                                  const std::string& node) {
  std::vector<NodeDetail> found;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    const ClusterNodes records = load_nodes(snapshot, cluster, selection.range);
    const std::string name = records.nodes.contains(node) || !state::is_name(node)
                                 ? node
                                 : state::stored_node_name(snapshot.store, cluster, node);
    if (!records.nodes.contains(name)) {
      continue;
    }
    NodeRecord record = records.nodes.at(name);
    // A node's first `up` is stored as a repair, of nothing.
    std::erase_if(record.history.repairs, [&](const reliability::Repair& repair) {
      return record.history.faults.empty() || repair.time < record.history.faults.front().id.time;
    });
    keep_newest(record.history.faults, selection, [](const auto& fault) { return fault.id.time; });
    keep_newest(record.history.repairs, selection, [](const auto& repair) { return repair.time; });
    keep_newest(record.statuses, selection, [](const auto& status) { return status.from; });
    keep_newest(record.out, selection, [](TimeRange out) { return out.from; });
    found.push_back({assess_all(snapshot, cluster, records, selection.range).at(name),
                     std::move(record),
                     list_incidents(snapshot, {cluster, selection.range, selection.limit},
                                    {.node = name, .order = IncidentOrder::kTime})});
  }
  return found;
}

}  // namespace fleetpulse::answers
