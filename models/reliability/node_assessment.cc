#include "models/reliability/node_assessment.h"

#include <algorithm>

namespace fleetpulse::reliability {
namespace {

/// The least lemon probability at which a node with several failures gets the action `watch`.
constexpr double kWatchedProbability = 0.1;
constexpr std::int64_t kFailuresOfASuspectGpu = 3;
constexpr std::size_t kMaxTestedForDeaths = 100;

NodeAssessment assess(const NodeRecord& record, TimeRange range, Time now) {
  NodeAssessment node{.status = record.latest,
                      .is_out = record.is_out_at(now),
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
  node.warnings = std::ranges::count_if(record.history.faults, [&](const Fault& each) {
    return each.severity == Severity::kWarning && range.contains(each.id.time);
  });
  node.times_out_of_service = std::ranges::count_if(
      record.downtime.out_of_service, [&](TimeRange out) { return range.contains(out.from); });
  return node;
}

/// Sets each node's `verdict`. Nodes of one hardware type are expected to fail alike.
void judge_failures(const ClusterNodes& cluster, NodeAssessments& nodes) {
  std::map<std::string_view, std::size_t> pools{{"", 0}};
  std::vector<NodeExposure> exposures;
  for (auto& [name, node] : nodes) {
    node.exposure.pool = pools.try_emplace(node.status.hardware, pools.size()).first->second;
    exposures.push_back(node.exposure);
  }
  exposures.resize(exposures.size() + static_cast<std::size_t>(cluster.unseen),
                   {.days = cluster.unseen_days /
                            static_cast<double>(std::max<std::int64_t>(cluster.unseen, 1))});
  const std::vector verdicts = find_lemons(exposures);
  auto verdict = verdicts.begin();
  for (auto& [name, node] : nodes) {
    node.verdict = *verdict++;
  }
}

}  // namespace

NodeAction NodeAssessment::action() const {
  if (verdict.is_lemon) {
    return suspect_gpu.empty() ? NodeAction::kRepair : NodeAction::kReplaceGpu;
  }
  if (kills_jobs) {
    return NodeAction::kDiagnose;
  }
  return exposure.failures > 1 && verdict.probability >= kWatchedProbability ? NodeAction::kWatch
                                                                             : NodeAction::kNone;
}

NodeAssessments assess_nodes(const std::string& cluster, const ClusterNodes& nodes, TimeRange range,
                             Time now) {
  NodeAssessments assessed;
  for (const auto& [name, record] : nodes.nodes) {
    NodeAssessment& node =
        assessed.emplace_hint(assessed.end(), name, assess(record, range, now))->second;
    node.cluster = cluster;
    node.node = name;
  }
  judge_failures(nodes, assessed);
  return assessed;
}

void JobDeathLog::add(const std::string& user, Time time, std::span<const std::string> suspects) {
  const std::size_t number = user_numbers_.try_emplace(user, user_numbers_.size()).first->second;
  for (const std::string& name : suspects) {
    if (const auto node = nodes_.find(name); node != nodes_.end()) {
      deaths_.push_back({&node->second, number, floor_to(time, kDay), name != suspects.front()});
    }
  }
}

void JobDeathLog::add_first_failure(const std::string& user, Time time, const std::string& first,
                                    std::span<const std::string> held) {
  add(user, time, {&first, 1});
  ++nodes_.at(first).first_failures;
  first_failures_[first].users.insert(user);
  first_failures_[first].user_days.emplace(user, floor_to(time, kDay));
  if (std::ranges::find(held, first) == held.end()) {
    held = {&first, 1};  // With no other node to compare, the failure is no evidence.
  }
  for (const std::string& node : held) {
    first_failures_[node].expected += 1 / static_cast<double>(held.size());
  }
}

double JobDeathLog::count_deaths() {
  std::ranges::sort(deaths_);
  double total = 0;
  Death previous{};
  for (const Death& death : deaths_) {
    const bool is_new_user = death.node != previous.node || death.user != previous.user;
    if (is_new_user || death.day != previous.day) {
      ++death.node->job_deaths.count;
      death.node->job_deaths.users += is_new_user ? 1 : 0;
      total += death.is_counted_elsewhere ? 0 : 1;
    }
    previous = death;
  }
  return total;
}

void JobDeathLog::judge(double attempts,
                        const std::function<double(const std::string& node)>& attempts_on) {
  const double deaths = count_deaths();
  std::vector<NodeAssessment*> suspects;
  for (auto& [name, node] : nodes_) {
    if (node.job_deaths.users > 1) {
      suspects.push_back(&node);
    }
  }
  std::ranges::stable_sort(suspects, std::greater{},
                           [](const NodeAssessment* node) { return node->job_deaths.count; });
  suspects.resize(std::min(suspects.size(), kMaxTestedForDeaths));
  for (NodeAssessment* const node : suspects) {
    // A node that fails jobs quickly gets many attempts, so leave it out of the baseline rate.
    const double own = std::max(attempts_on(node->node), 1.);
    const double others_deaths = std::max(deaths - static_cast<double>(node->job_deaths.count), 0.);
    node->job_deaths.expected = own * (others_deaths + 1) / (std::max(attempts - own, 0.) + 1);
    node->kills_jobs = kills_jobs(node->job_deaths, nodes_.size());
    // A node that is in most attempts can be compared only with the other nodes of its own jobs.
    const auto& [user_days, users, expected] = first_failures_[node->node];
    const JobDeaths first{std::ssize(user_days), std::ssize(users), expected};
    const bool fails_first = kills_jobs(first, nodes_.size());
    if (!node->kills_jobs && (fails_first || first.count == node->job_deaths.count)) {
      node->job_deaths = first;
      node->kills_jobs = fails_first;
    }
  }
}

ClusterFailures sum_failures(const std::string& cluster, const ClusterNodes& records,
                             const NodeAssessments& nodes) {
  ClusterFailures sum{.cluster = cluster,
                      .nodes = records.unseen,
                      .node_days = records.unseen_days,
                      .lacks_sound_nodes = records.lacks_sound_nodes};
  for (const auto& [name, node] : nodes) {
    sum.nodes += records.nodes.at(name).in_cluster.to > records.watched.from ? 1 : 0;
    sum.nodes_out += node.is_out ? 1 : 0;
    sum.failures += node.exposure.failures + node.shared_failures;
    sum.node_days += node.exposure.days;
    if (node.is_lemon()) {
      sum.lemons.push_back(name);
      sum.lemons_in_service += node.is_out ? 0 : 1;
    }
  }
  return sum;
}

}  // namespace fleetpulse::reliability
