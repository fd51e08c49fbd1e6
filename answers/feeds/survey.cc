#include "answers/feeds/survey.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "answers/activity/usage.h"
#include "base/text.h"
#include "events/limits.h"
#include "state/tables/accounts.h"
#include "state/tables/gpu_samples.h"
#include "state/tables/names.h"
#include "state/tables/node_uses.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

using state::AttemptIndex;
using state::Name;

/// Several times the longest usual period of a poll, an exporter or a meter.
constexpr Duration kLongestPeriod = 15 * kMinute;
/// Enough to tell a pattern. Each costs a read of some days of its node's jobs.
constexpr std::size_t kMostFaultsCompared = 200;
constexpr std::size_t kMostNodesCompared = 64;
constexpr std::size_t kMostJobsCompared = 8;
constexpr std::size_t kMostBenchmarksRead = 200;
/// Faults this close together may be one accident, which must not count as several matches.
constexpr Duration kLongestAccident = 15 * kMinute;

class Surveyor {
 public:
  Surveyor(const state::Snapshot& snapshot, const std::string& cluster)
      : snapshot_(snapshot),
        view_(snapshot.store),
        cluster_(cluster),
        info_(snapshot.clusters.at(cluster).info),
        survey_{.cluster = cluster} {
    const Time end = std::min(info_.last_time(), snapshot.now + feeds::kGreatestShift);
    survey_.range = {floor_to(end - kSurveyedSpan, kHour), floor_to(end, kHour) + kHour};
  }

  ClusterSurvey run() && {
    note(FeedKind::kJobs, info_.last_event[Feed::kJobs]);
    note(FeedKind::kPower, info_.last_event[Feed::kPower]);
    state::kCompleteLists.scan(
        view_, state::kCompleteLists.under(cluster_),
        [&](Name, Name, goodput::ListStamp list) { note(FeedKind::kQueue, list.time); });
    read_steps();
    read_nodes();
    read_faults();
    read_samples();
    find_jobless_nodes();
    find_twin();
    find_twin_of_trainers();
    for (const FeedKind kind : all_values<FeedKind>()) {
      survey_.feeds[kind].state = state_of(kind);
    }
    survey_.is_benchmarks = has_only_benchmarks();
    return std::move(survey_);
  }

 private:
  void note(FeedKind kind, std::optional<Time> time) {
    survey_.feeds[kind].last_event = std::max(survey_.feeds[kind].last_event, time);
  }

  FeedState state_of(FeedKind kind) const {
    const std::optional<Time> last = survey_.feeds[kind].last_event;
    if (!last) {
      return FeedState::kMissing;
    }
    if (kind == FeedKind::kQueue || kind == FeedKind::kGpuSamples || kind == FeedKind::kPower) {
      return snapshot_.now - *last > kLongestPeriod ? FeedState::kStopped : FeedState::kAlive;
    }
    if (kind == FeedKind::kJobs && goodput::open_outage(info_.silence, snapshot_.now)) {
      return FeedState::kStopped;
    }
    return snapshot_.now - *last > kDay ? FeedState::kQuiet : FeedState::kAlive;
  }

  void read_steps() {
    state::kFeedMinutes.scan(
        view_, state::kFeedMinutes.under(cluster_),
        [&](state::Descending<Time> hour, const std::vector<goodput::FeedMinute>& minutes) {
          for (const goodput::FeedMinute& minute : minutes) {
            note(FeedKind::kSteps,
                 minute.jobs_reporting != 0 ? std::optional{minute.time} : std::nullopt);
          }
          return !survey_.feeds[FeedKind::kSteps].last_event && hour.value > survey_.range.from;
        });
  }

  /// Reads each node's newest events, and its newest status in case a gauge has pushed that out.
  void read_nodes() {
    std::vector<std::string> nodes;
    state::visit_first_rows(state::kNodeEvents, view_, cluster_, [&](Name node, auto...) {
      nodes.emplace_back(node);
      return nodes.size() < kMaxNodes;
    });
    for (const std::string& node : nodes) {
      state::kNodeEvents.scan(view_, state::kNodeEvents.under(cluster_, Name{node}),
                              [&](Name, state::ChunkId, const std::vector<NodeEvent>& events) {
                                for (const NodeEvent& event : events) {
                                  note_node_event(node, event);
                                }
                                return false;
                              });
      state::kNodeStatuses.scan(view_, state::kNodeStatuses.under(cluster_, Name{node}),
                                [&](Name, auto, const reliability::NodeStatus& status) {
                                  note(FeedKind::kNodes,
                                       status.state ? std::optional{status.from} : std::nullopt);
                                  return false;
                                });
    }
  }

  void note_node_event(const std::string& node, const NodeEvent& event) {
    if (event.type != NodeEventType::kMaintenance) {
      note(event.type == NodeEventType::kState ? FeedKind::kNodes : FeedKind::kFaults, event.time);
      reporting_.insert(node);
    }
  }

  void read_faults() {
    std::vector<reliability::FaultId> fatal;
    state::kFaults.scan(view_, state::kFaults.under(cluster_),
                        [&](Name node, Time time, Name, Name, const reliability::Fault& fault) {
                          note(FeedKind::kFaults, time);
                          if (survey_.range.contains(time)) {
                            ++survey_.faults;
                            survey_.faults_with_job += was_held(node, time) ? 1 : 0;
                            if (fault.is_fatal()) {
                              fatal.push_back(fault.id);
                            }
                          }
                        });
    survey_.fault_shift = feeds::find_clock_shift(with_failures(std::move(fatal)));
  }

  /// Calls `visit(end, job, use)` on the node's attempts that end from `from` on, until it is
  /// false.
  template <class Visit>
  void visit_attempts(Name node, Time from, Visit visit) const {
    for (const std::string& name : state::names_in_attempts(view_, cluster_, node)) {
      state::visit_attempts_on(view_, cluster_, name, from,
                               [&](Time end, Name job, AttemptIndex, state::NodeUse use) {
                                 return visit(end, job, use);
                               });
    }
  }

  bool was_held(Name node, Time time) const {
    bool is_held = false;
    visit_attempts(node, time - snapshot_.site->rules.blame_after_stop,
                   [&](Time, Name, state::NodeUse use) {
                     is_held = is_held || use.joined <= time;
                     return !is_held;
                   });
    return is_held;
  }

  /// The newest of `faults`, each with the failures on its node in the days around it.
  std::vector<feeds::FaultAndFailures> with_failures(
      std::vector<reliability::FaultId> faults) const {
    if (faults.empty()) {
      return {};
    }
    std::set<std::pair<Time, std::string>> failed;
    state::kInterruptions.scan_keys(
        view_,
        state::kInterruptions.starting_at(survey_.range.from - feeds::kGreatestShift, cluster_),
        [&](Time time, Name job, auto...) { failed.emplace(time, job); });
    std::ranges::sort(faults, std::greater{}, &reliability::FaultId::time);
    std::vector<feeds::FaultAndFailures> compared;
    Time last_taken = kDistantFuture;
    for (const reliability::FaultId& fault : faults) {
      if (compared.size() == kMostFaultsCompared || last_taken - fault.time < kLongestAccident) {
        continue;
      }
      last_taken = fault.time;
      std::vector<Time>& failures =
          compared.emplace_back(feeds::FaultAndFailures{fault.time}).failures;
      visit_attempts(fault.node, fault.time - feeds::kGreatestShift,
                     [&](Time end, Name job, state::NodeUse) {
                       if (failed.contains({end, std::string{job}})) {
                         failures.push_back(end);
                       }
                       return end < fault.time + feeds::kGreatestShift;
                     });
      std::ranges::sort(failures);
    }
    return compared;
  }

  void read_samples() {
    note(FeedKind::kGpuSamples, info_.last_event[Feed::kGpuSamples]);
    std::ranges::move(state::sampled_nodes(view_, cluster_),
                      std::inserter(reporting_, reporting_.end()));
    const std::span parts{&survey_.range, 1};
    visit_usage(snapshot_, survey_.cluster, parts, [&](const UsageEntry& entry) {
      survey_.busy_gpu_hours_with_job += entry.usage.busy_gpu_hours().value_or(0);
    });
    survey_.busy_gpu_hours = survey_.busy_gpu_hours_with_job;
    visit_spare_usage(snapshot_, survey_.cluster, parts,
                      [&](Time, activity::Spare, std::string_view, const activity::Usage& usage) {
                        survey_.busy_gpu_hours += usage.busy_gpu_hours().value_or(0);
                      });
  }

  bool has_only_benchmarks() const {
    bool is_so = survey_.node_of_a_job.empty() &&
                 std::ranges::all_of(all_values<FeedKind>(), [&](FeedKind kind) {
                   return survey_.has(kind) == (kind == FeedKind::kJobs);
                 });
    std::size_t read = 0;
    state::kJobHeads.scan_keys(view_, state::kJobHeads.under(cluster_), [&](Name job) {
      const auto first = state::kAccounts.get(view_, cluster_, job, AttemptIndex{0});
      is_so = is_so && first && first->attempt.end && first->attempt.end->throughput;
      return is_so && ++read < kMostBenchmarksRead;
    });
    return is_so;
  }

  bool has_run_jobs(Name cluster, Name node) const {
    return std::ranges::any_of(
        state::names_in_attempts(view_, cluster, node), [&](const std::string& name) {
          return state::first_start_on(view_, cluster, name) != kDistantFuture;
        });
  }

  void find_jobless_nodes() {
    survey_.reporting_nodes = reporting_.size();
    std::ranges::copy_if(reporting_, std::back_inserter(survey_.jobless_nodes),
                         [&](const std::string& node) { return !has_run_jobs(cluster_, node); });
    for (const auto& [node, start] : state::first_starts(view_, cluster_, 1)) {
      survey_.node_of_a_job = node;
    }
  }

  /// Two clusters may well name their nodes alike, so a twin must have the jobs that these nodes
  /// lack, or the very same jobs.
  void find_twin() {
    const bool has_own_jobs = !survey_.node_of_a_job.empty();
    std::vector<std::string> nodes =
        has_own_jobs ? std::vector<std::string>{} : survey_.jobless_nodes;
    for (const auto& [node, start] : state::first_starts(view_, cluster_, kMostNodesCompared)) {
      nodes.push_back(node);
    }
    nodes.resize(std::min(nodes.size(), kMostNodesCompared));
    for (const auto& each : snapshot_.clusters) {
      const std::string& other = each.first;
      const auto is_shared = [&](const std::string& node) {
        return has_own_jobs ? has_same_job(other, node) : has_run_jobs(other, node);
      };
      if (other != cluster_ && !nodes.empty() &&
          2 * std::ranges::count_if(nodes, is_shared) >= std::ssize(nodes)) {
        survey_.twin = Twin{other, "node " + quote(*std::ranges::find_if(nodes, is_shared))};
        return;
      }
    }
  }

  /// Trainers may know their cluster by another name than its scheduler's source was given. Their
  /// jobs then also run in that cluster, at the same time and without steps.
  void find_twin_of_trainers() {
    constexpr std::size_t kMostAttemptsCompared = 64;
    std::size_t compared = 0;
    std::map<std::string, std::vector<std::string>> jobs_by_cluster;
    state::kAttemptsByEnd.scan_keys(
        view_, state::kAttemptsByEnd.starting_at(survey_.range.from, cluster_),
        [&](Time, Name job, AttemptIndex index) {
          const auto ours = state::kAccounts.get(view_, cluster_, job, index);
          for (const auto& [other, unused] : snapshot_.clusters) {
            if (other != cluster_ && ours && ours->attempt.has_marks() &&
                ran_without_steps({other, job}, ours->attempt.stretches.front().from)) {
              jobs_by_cluster[other].emplace_back(job);
            }
          }
          return ++compared < kMostAttemptsCompared;
        });
    for (const auto& [other, jobs] : jobs_by_cluster) {
      if (!survey_.twin && 2 * jobs.size() > compared) {
        survey_.twin = Twin{other, "job " + quote(jobs.front())};
      }
    }
  }

  bool ran_without_steps(state::JobKey job, Time time) const {
    return std::ranges::any_of(state::load_accounts(view_, job), [&](const auto& account) {
      const goodput::Attempt& attempt = account->attempt;
      return !attempt.has_marks() && attempt.start <= time && time <= attempt.end_time();
    });
  }

  /// Whether a job that lately began on the node here also began on it, just then, in `other`.
  bool has_same_job(Name other, Name node) const {
    bool is_same = false;
    std::size_t tried = 0;
    state::visit_starts_on(
        view_, cluster_, node, survey_.range.from, [&](Time start, Name job, AttemptIndex) {
          state::visit_starts_on(view_, other, node, start,
                                 [&](Time there, Name its, AttemptIndex) {
                                   is_same = is_same || (there == start && its == job);
                                   return there == start;
                                 });
          return !is_same && ++tried < kMostJobsCompared;
        });
    return is_same;
  }

  const state::Snapshot& snapshot_;
  const state::View& view_;
  Name cluster_;
  const state::ClusterInfo& info_;
  ClusterSurvey survey_;
  std::set<std::string> reporting_;
};

}  // namespace

ClusterSurvey survey_feeds(const state::Snapshot& snapshot, const std::string& cluster) {
  return Surveyor{snapshot, cluster}.run();
}

}  // namespace fleetpulse::answers
