#include "answers/notices/checks.h"

#include <algorithm>
#include <deque>
#include <iterator>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "answers/activity/gpus_now.h"
#include "answers/goodput/ledgers.h"
#include "answers/jobs/status.h"
#include "answers/power/stranding.h"
#include "answers/reliability/nodes.h"
#include "answers/reliability/stragglers.h"
#include "answers/share/share.h"
#include "events/node_name.h"
#include "models/cost/prices.h"
#include "models/notices/conditions.h"
#include "models/notices/failures.h"
#include "models/notices/wording.h"
#include "models/reliability/fatal_faults.h"

namespace fleetpulse::answers {
namespace {

using goodput::RunningAttempt;
using notices::Check;
using notices::Sighting;
using state::Name;

constexpr std::size_t kNoLimit = std::numeric_limits<std::size_t>::max();
/// Of each sort of trouble, a check reads no more than the notice log can hold.
constexpr std::size_t kMostSighted = notices::NoticeLog::kMaxEntries;

/// Reads from a snapshot what the rules in models/notices judge.
class ClusterChecker {
 public:
  ClusterChecker(const state::Snapshot& snapshot, const std::string& cluster, Time since)
      : snapshot_(snapshot),
        site_(*snapshot.site),
        cluster_(cluster),
        live_(snapshot.clusters.at(cluster)),
        since_(since),
        sighter_(site_, cluster, snapshot.now, std::min(live_.info.last_time(), snapshot.now)) {}

  void run(notices::Round& round) && {
    switch (round.check) {
      case Check::kHangs:
        check_hangs();
        break;
      case Check::kBoards:
        check_boards();
        break;
      case Check::kJobs:
        check_jobs();
        break;
      case Check::kLemons:
        check_lemons();
        break;
      case Check::kBudgets:
        check_budgets();
        break;
      case Check::kFailures:
        check_failures();
        break;
    }
    std::ranges::move(found_, std::back_inserter(round.sightings));
    round.complete_from[cluster_] = complete_from_;
  }

 private:
  void add(std::optional<Sighting> sighting) {
    if (sighting) {
      found_.push_back(*std::move(sighting));
    }
  }

  bool holds_gpus(const RunningAttempt& running) const {
    return running.account->attempt.sizes.back().gpus > 0 &&
           !running.is_silent(snapshot_.now, site_.rules);
  }

  /// The first fatal fault on the job's nodes since it last made progress.
  std::optional<reliability::FaultId> fault_behind_hang(const RunningAttempt& running,
                                                        Time since) const {
    const goodput::Attempt& attempt = running.account->attempt;
    if (attempt.placements.empty()) {
      return std::nullopt;
    }
    const Time from = std::max(attempt.start, since - site_.rules.blame_before_progress);
    std::optional<reliability::FatalFaults::Found> earliest;
    for (const std::string& node : attempt.placements.back().nodes) {
      // The keys of the node's short name, and of that name with any domain: '/' follows '.'.
      const std::string name{short_node_name(node)};
      const state::KeyRange keys{state::kFaults.under(cluster_, Name{name}).from,
                                 state::kFaults.under(cluster_, Name{name + '/'}).from};
      reliability::FatalFaults faults;
      state::kFaults.scan(
          snapshot_.store, keys,
          [&](Name, Time, Name, Name, const reliability::Fault& fault) { faults.insert(fault); });
      if (auto found = faults.earliest(node, from, snapshot_.now);
          found && (!earliest || *found < *earliest)) {
        earliest = std::move(found);
      }
    }
    return earliest ? std::optional{earliest->fault} : std::nullopt;
  }

  void check_hangs() {
    std::optional<std::vector<notices::NodeOutage>> outages;  // Read only if a job hangs.
    for (const auto& running : live_.running) {
      const std::optional hang = hang_of(snapshot_, cluster_, *running);
      if (!hang) {
        continue;
      }
      if (!outages) {
        outages = notices::outages_since(
            load_broken_nodes(snapshot_, cluster_, snapshot_.now, kMostSighted).records,
            snapshot_.now);
      }
      const auto& placements = running->account->attempt.placements;
      const notices::NodeOutage* const outage =
          placements.empty() ? nullptr
                             : notices::outage_near(hang->since, placements.back().nodes, *outages);
      add(sighter_.hung(
          *running, hang->since, hang->length, fault_behind_hang(*running, hang->since),
          outage != nullptr ? outage->node : "",
          suspect_gpu(snapshot_, cluster_, running->job, running->account->attempt, hang->since)));
    }
  }

  /// The attempt's last two checkpoints, latest first.
  std::vector<Time> last_checkpoints(const RunningAttempt& running) const {
    std::vector<Time> times;
    read_back_from(snapshot_, cluster_, running.job, snapshot_.now, [&](const JobEvent& event) {
      const bool is_of_attempt = event.time >= running.account->attempt.start;
      const bool is_another_rank =
          !times.empty() && times.back() - event.time <= site_.rules.rank_window;
      if (is_of_attempt && event.type == JobEventType::kCheckpoint && !is_another_rank) {
        times.push_back(event.time);
      }
      return is_of_attempt && times.size() < 2;
    });
    return times;
  }

  void check_jobs() {
    if (live_.running.empty()) {
      return;
    }
    const JobFinder finder{snapshot_, cluster_};
    const Stragglers stragglers = find_stragglers(snapshot_, {cluster_, {}, kNoLimit});
    std::set<std::string_view> hung;
    for (const Straggler& job : stragglers.jobs) {
      if (job.trouble == Trouble::kHung) {
        hung.insert(job.job);
      } else {
        add(sighter_.slow(*finder.running(job.job), job.speed_ratio));
      }
    }
    for (const auto& running : live_.running) {
      if (!holds_gpus(*running) || hung.contains(running->job)) {
        continue;
      }
      if (const std::optional period = idle_period_of(snapshot_, cluster_, *running)) {
        add(sighter_.idle(*running, *period));
      } else if (sighter_.is_heading_for_limit(*running)) {
        add(sighter_.near_limit(*running, last_checkpoints(*running)));
      }
    }
  }

  void check_boards() {
    if (!live_.info.last_event[Feed::kPower]) {
      return;
    }
    const power::Stranding latest = power_now(snapshot_, cluster_);
    const power::Profile recent = recent_power_profile(snapshot_, cluster_, latest);
    for (std::size_t index = 0; index < latest.boards.size(); ++index) {
      const power::BoardLoad& board = latest.boards[index];
      // A meter that falls silent says nothing about the load, so its last reading holds.
      const std::optional<double> peak_watts =
          board.silent ? std::nullopt : recent.boards[index].load.peak_watts;
      add(sighter_.board(board, peak_watts.value_or(board.last_watts)));
    }
  }

  void check_lemons() {
    const NodeRanking ranking =
        rank_nodes(snapshot_, {cluster_, recent_days(snapshot_), kMostSighted});
    std::map<std::string, Time> last_deaths;
    if (std::ranges::any_of(ranking.nodes, &reliability::NodeAssessment::kills_jobs)) {
      visit_interruptions(snapshot_, cluster_, {since_}, [&](const JobInterruption& stop) {
        for (const std::string& node : nodes_held(snapshot_.store, cluster_, stop)) {
          last_deaths[node] = stop.interruption.time;
        }
      });
    }
    for (const reliability::NodeAssessment& node : ranking.nodes) {
      if (node.is_lemon()) {
        add(sighter_.lemon(node, std::max(node.last_failure.value_or(Time{}),
                                          node.kills_jobs ? last_deaths[node.node] : Time{})));
      }
    }
  }

  void check_budgets() {
    if (std::ranges::none_of(site_.budgets,
                             [](const Budget& each) { return each.gpu_hours > 0.; })) {
      return;
    }
    const Time hour = floor_to(snapshot_.now, kHour);
    const TimeRange range{hour, hour + kHour};
    ShareReport report;
    ShareReader{snapshot_, cluster_, range}.add_hours(range, report);
    for (const auto& [team, figures] : report.by_team.teams()) {
      for (const share::BudgetStatus& status : figures.budgets) {
        add(sighter_.budget(team, status));
      }
    }
  }

  /// The latest interruptions since `since_`. Small jobs' own failures are limited apart, so that a
  /// failing array of them hides no other.
  std::vector<JobInterruption> latest_interruptions() {
    std::deque<JobInterruption> routine;
    std::deque<JobInterruption> others;
    visit_interruptions(snapshot_, cluster_, {since_}, [&](JobInterruption&& stop) {
      auto& kept = stop.interruption.infrastructure || stop.gpus >= notices::kCriticalGpus
                       ? others
                       : routine;
      kept.push_back(std::move(stop));
      if (kept.size() > kMostSighted) {
        complete_from_ = std::max(complete_from_, kept.front().interruption.time + Duration{1});
        kept.pop_front();
      }
    });
    std::vector<JobInterruption> latest;
    latest.reserve(routine.size() + others.size());
    std::merge(std::move_iterator{routine.begin()}, std::move_iterator{routine.end()},
               std::move_iterator{others.begin()}, std::move_iterator{others.end()},
               std::back_inserter(latest), [](const auto& one, const auto& other) {
                 return std::tie(one.interruption.time, one.job) <
                        std::tie(other.interruption.time, other.job);
               });
    return latest;
  }

  void check_failures() {
    const BrokenNodes broken = load_broken_nodes(snapshot_, cluster_, since_, kMostSighted);
    const reliability::ClusterNodes& nodes = broken.records;
    complete_from_ = broken.complete_from;
    std::vector<notices::NodeOutage> outages = notices::outages_since(nodes, since_);
    for (notices::NodeOutage& outage : outages) {
      outage.money = cost::cost_of(
          site_, cluster_, nodes.nodes.at(outage.node).latest.hardware,
          outage.gpu_hours(snapshot_.now),
          {outage.during.from, std::clamp(snapshot_.now, outage.during.from, outage.during.to)});
    }
    RackFinder racks{snapshot_, cluster_};
    std::vector<notices::JobStop> stops;
    for (const JobInterruption& stop : latest_interruptions()) {
      std::string node = stop.node();
      goodput::Interruption interruption = stop.interruption;
      // A scheduler seldom says which node failed, or even that one did.
      if (interruption.infrastructure
              ? node.empty()
              : !outages.empty() && notices::may_be_due_to_node(interruption)) {
        const std::vector<std::string> held = nodes_held(snapshot_.store, cluster_, stop);
        if (const auto* outage = notices::outage_near(stop.interruption.time, held, outages)) {
          node = outage->node;
          if (!std::exchange(interruption.infrastructure, true)) {
            interruption.cause = reliability::Cause::kNode;
          }
        } else if (held.size() == 1 && interruption.infrastructure) {
          node = held.front();
        }
      }
      stops.push_back({.owner = {stop.job, stop.labels.user, stop.labels.team},
                       .interruption = interruption,
                       .attempt_start = stop.attempt_start,
                       .node = node,
                       .rack = std::string{racks.of(node)},
                       .gpus = stop.gpus,
                       .waste = waste_of(stop, site_, cluster_),
                       .has_resumed = stop.time_to_resume.has_value()});
    }
    found_ = notices::sight_failures(cluster_, stops, outages, snapshot_.now);
  }

  const state::Snapshot& snapshot_;
  const Site& site_;
  const std::string& cluster_;
  const state::ClusterSnapshot& live_;
  const Time since_;
  const notices::ConditionSighter sighter_;
  std::vector<Sighting> found_;
  Time complete_from_ = kDistantPast;
};

}  // namespace

bool can_check(Check check, const state::Snapshot& snapshot, const std::string& cluster) {
  return (check != Check::kHangs && check != Check::kJobs) ||
         !goodput::open_outage(snapshot.clusters.at(cluster).info.silence, snapshot.now);
}

Time heard_until(const state::Snapshot& snapshot, const std::string& cluster) {
  const state::ClusterInfo& info = snapshot.clusters.at(cluster).info;
  return std::min(snapshot.now,
                  std::max(info.last_event[Feed::kJobs], info.last_event[Feed::kGpuSamples])
                      .value_or(info.last_time()));
}

void run_check(const state::Snapshot& snapshot, const std::string& cluster, Time since,
               notices::Round& round) {
  ClusterChecker{snapshot, cluster, since}.run(round);
}

}  // namespace fleetpulse::answers
