#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "answers/parameters.h"
#include "answers/routing/replay.h"
#include "answers/share/cluster_history.h"
#include "answers/share/common.h"
#include "base/statistics.h"
#include "events/limits.h"
#include "models/reliability/statistics.h"
#include "models/share/outcome.h"
#include "models/share/scenario.h"
#include "models/share/trace.h"

namespace fleetpulse::answers {
enum class MinRuntimes : std::uint8_t { kDeclared, kSimulated };
}  // namespace fleetpulse::answers

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::MinRuntimes> =
    names("declared", "simulated");

namespace fleetpulse::answers {
namespace {

using http::kBadRequest;
using http::Parameters;
using http::Problem;
using share::Runtimes;

constexpr http::Choice<share::Policy> kPolicy{
    "policy", "POLICY", "The scheduling policy (with pools, default: backfill)"};
constexpr http::Choice<Runtimes> kRuntimes{"runtimes", "SOURCE", "What the policy is told",
                                           Runtimes::kLimit};
constexpr http::Number kReplayedGpus{
    "gpus", "N", "The cluster's size (default: as configured or observed)", {1, kMaxGpus}};
constexpr http::Number kOfferedLoad{
    "load", "TIMES", "Compress arrivals until demand is this many times the supply", {0.01, 100}};
constexpr http::Number kReplayedDays{"days",
                                     "N",
                                     "Only the jobs that then arrive in the first N days",
                                     {0.001, share::kMaxScenarioDays}};
constexpr http::Choice<MinRuntimes> kMinRuntimes{
    "min_runtimes", "SOURCE", "Whether jobs that declare no minimum runtime get one",
    MinRuntimes::kDeclared};
constexpr http::Number kDebugJobs{
    "debug_jobs", "N", "Add this many simulated debug jobs a day", {0, 10'000}, 0};
constexpr http::Integer kScenarioSeed{
    "seed", "Picks what is simulated", {0, std::numeric_limits<std::int64_t>::max()}, 1};

struct ReplayAnswer {
  std::string cluster;
  share::Policy policy{};
  Runtimes runtimes{};
  double gpus = 0;
  std::vector<std::string> notes;
  share::Outcome outcome;
  std::optional<routing::RoutedOutcome> routed;
};

share::Scenario scenario_of(const Parameters& given) {
  const bool adds_min_runtimes = kMinRuntimes(given) == MinRuntimes::kSimulated;
  const std::optional<double> days = kReplayedDays(given);
  return {.load = kOfferedLoad(given),
          .length = days ? std::optional{from_seconds(*days * to_seconds(kDay))} : std::nullopt,
          .adds_min_runtimes = adds_min_runtimes,
          .debug_jobs_per_day = *kDebugJobs(given),
          .seed = static_cast<std::uint64_t>(*kScenarioSeed(given))};
}

/// `cluster`, or the only one that has jobs.
std::string replayed_cluster(const Asking& asking) {
  if (std::optional<std::string> cluster = known_cluster(asking)) {
    return *std::move(cluster);
  }
  std::vector<std::string> with_jobs;
  for (const auto& [name, cluster] : asking.snapshot.clusters) {
    if (cluster.info.last_event[Feed::kJobs]) {
      with_jobs.push_back(name);
    }
  }
  if (with_jobs.empty()) {
    throw Problem(http::kNotFound, "there are no jobs to replay");
  }
  if (with_jobs.size() > 1) {
    throw Problem(kBadRequest,
                  fmt::format("one cluster is replayed at a time, such as '{}' or '{}'",
                              with_jobs[0], with_jobs[1]),
                  "cluster");
  }
  return with_jobs.front();
}

/// The cluster's attempts that began to wait in the range and have ended, each at its largest size.
std::vector<runtime::Attempt> attempts_to_replay(const Asking& asking, const std::string& cluster) {
  const TimeRange submissions = range(asking);
  std::vector<runtime::Attempt> attempts;
  visit_attempts(
      asking.snapshot, cluster, submissions, [&](std::string_view job, goodput::Attempt&& attempt) {
        const Time submitted = attempt.waiting_since.value_or(attempt.start);
        if (attempt.end && submissions.contains(submitted)) {
          Descriptors& its = attempt.descriptors;
          its.gpus = std::ranges::max(attempt.sizes, {}, &goodput::Size::gpus).gpus;
          its.hardware = asking.snapshot.site->hardware.canonical(its.hardware);
          attempts.push_back({cluster, std::string{job}, std::move(its), submitted, attempt.start,
                              attempt.end_time(), attempt.end->state, attempt.opens_timeline});
        }
      });
  if (attempts.empty()) {
    throw Problem(http::kNotFound, "no job with GPUs was submitted in the range and has ended");
  }
  return attempts;
}

void refuse_if_oversize(std::span<const share::TraceJob> jobs, const share::Scenario& scenario,
                        double gpus) {
  if (jobs.empty()) {
    throw Problem(kBadRequest, "every job is larger than the cluster", "gpus");
  }
  const std::optional<share::Oversize> oversize = share::find_oversize(jobs, scenario, gpus);
  if (oversize == share::Oversize::kOverACentury) {
    throw Problem(kBadRequest, "the jobs would take over a century", "gpus");
  }
  if (oversize == share::Oversize::kTooManyAddedJobs) {
    throw Problem(kBadRequest, fmt::format("that adds more than {} jobs", share::kMaxAddedJobs),
                  "debug_jobs");
  }
}

/// Also takes the jobs that are too large out of `trace`.
share::ClusterSize size_as_one_pool(share::Trace& trace, const share::Scenario& scenario,
                                    std::optional<double> given_gpus, bool is_size_known,
                                    ReplayAnswer& answer) {
  share::ClusterSize size =
      given_gpus ? share::ClusterSize{*given_gpus} : share::replayed_size(trace, scenario);
  answer.gpus = size.most_gpus({});
  if (!size.gpus_from.empty()) {
    answer.notes.emplace_back("the cluster changes size as it really did; these GPUs are its most");
  }
  if (!given_gpus && !is_size_known) {
    answer.notes.emplace_back(
        "the cluster's size is not known, so it is taken as the most GPUs that its jobs held at "
        "once: give --gpus");
  }
  if (const auto too_large = std::erase_if(trace.jobs, [&](const share::TraceJob& job) {
        return job.descriptors.gpus > answer.gpus;
      })) {
    answer.notes.push_back(fmt::format("jobs larger than the cluster are left out: {}", too_large));
  }
  return size;
}

share::Policy replayed_policy(const Parameters& given) {
  if (is_routed(given) && kReplayedGpus(given)) {
    throw Problem(kBadRequest, "with a route or pools, sizes go by type: --pools h100=512", "gpus");
  }
  if (!is_routed(given) && !kPolicy(given)) {
    throw Problem(kBadRequest, "give one of fifo, priority, fairshare, sjf and backfill", "policy");
  }
  return kPolicy(given).value_or(share::Policy::kBackfill);
}

ReplayAnswer answer_replay(const Asking& asking) {
  const Parameters& given = asking.parameters;
  const Site& site = *asking.snapshot.site;
  const share::Policy policy = replayed_policy(given);
  const share::Scenario scenario = scenario_of(given);
  const std::optional<double> given_gpus = kReplayedGpus(given);
  ReplayAnswer answer{
      .cluster = replayed_cluster(asking), .policy = policy, .runtimes = *kRuntimes(given)};
  const std::optional known_size = load_nodes(asking.snapshot, answer.cluster).size;
  std::vector attempts = attempts_to_replay(asking, answer.cluster);
  std::optional<routing::Routing> plan;
  if (is_routed(given)) {
    plan = read_routing(asking, answer.cluster, range(asking), attempts, answer.notes);
  }
  share::Trace trace =
      share::make_trace(std::move(attempts), known_size, answer.runtimes, policy, site.rules);
  share::ClusterSize size;
  if (plan) {
    keep_jobs_that_can_run(*plan, site.hardware, trace.jobs, answer.notes);
    for (const routing::PoolSize& pool : plan->pools) {
      answer.gpus += pool.gpus;
    }
  } else {
    size = size_as_one_pool(trace, scenario, given_gpus, known_size.has_value(), answer);
  }
  refuse_if_oversize(trace.jobs, scenario, answer.gpus);

  std::vector jobs =
      share::apply_scenario(std::move(trace.jobs), scenario, answer.gpus, site.share);
  if (plan && scenario.debug_jobs_per_day > 0) {
    keep_jobs_that_can_run(*plan, site.hardware, jobs, answer.notes);
  }
  const share::BudgetTree tree{site.budgets, answer.cluster, site.share.default_weight,
                               share::demand_by_team(jobs)};
  if (!tree.has_budgets()) {
    answer.notes.emplace_back("there are no budgets, so teams weigh the same");
  }
  note_teams_left_out(tree.teams_left_out(), answer.notes);
  // Once arrivals stop, the queue only drains, which says nothing of life under the load.
  const Time until = scenario.load ? jobs.back().submitted : kDistantFuture;
  share::Replay replay;
  if (plan) {
    routing::RoutedReplay routed = routing::replay_routed(jobs, *plan, policy, tree, site, until);
    replay = std::move(routed.replay);
    answer.routed = std::move(routed.outcome);
  } else {
    replay = share::replay(jobs, policy, size, tree, site, until);
  }
  answer.outcome = share::outcome_of(replay, jobs, tree, site.share);
  return answer;
}

void describe_replay(json::Object& out, const ReplayAnswer& answer) {
  const share::Outcome& outcome = answer.outcome;
  const share::TeamFigures& total = outcome.by_team.total();
  out.field("cluster", answer.cluster);
  out.field("policy", answer.policy);
  out.field("runtimes", answer.runtimes);
  out.field("gpus", answer.gpus);
  out.field("from", outcome.measured.from);
  out.field("to", outcome.measured.to);
  out.field("finished", outcome.finished);
  out.field("jobs", outcome.jobs);
  out.field("unfinished_jobs", outcome.unfinished_jobs);
  out.field("load", share::ratio(outcome.demand_gpu_hours, outcome.capacity_gpu_hours));
  out.field("utilization", share::ratio(total.balance.received, outcome.capacity_gpu_hours));
  out.object("slowdown", [&](json::Object& slowdown) {
    slowdown.field("mean", mean_or_null(outcome.slowdowns));
    slowdown.field("p50", percentile(outcome.slowdowns, 0.5));
    slowdown.field("p90", percentile(outcome.slowdowns, 0.9));
  });
  out.field("longest_wait_at_front_s", outcome.longest_wait_at_front);
  out.field("preemptions", outcome.preemptions);
  out.field("preemptions_within_min_runtime", outcome.preemptions_within_min_runtime);
  out.field("lost_gpu_hours", outcome.lost_gpu_hours);
  out.field("lost_ratio", share::ratio(outcome.lost_gpu_hours, total.balance.received));
  describe_team_balance(out, total);
  out.field("teams", outcome.by_team.teams_below_root(),
            [](json::Object& team, const TeamRow& row) {
              team.field("team", row.first);
              describe_team_balance(team, row.second);
            });
  out.fields_if_present(answer.routed, describe_routed_outcome);
  out.field("notes", answer.notes);
}

std::string replay_page(const Json& document) {
  const auto of = [&](const std::string& pointer) { return number_at(document, pointer); };
  Table summary{"ll", {}};
  summary.add({"load", of("/load") + " times the supply"});
  summary.add({"utilisation", percent(figure(document, "/utilization"))});
  summary.add({"owed and received", percent(figure(document, "/delivered_ratio"))});
  summary.add({"slowdown", fmt::format("mean {}, P50 {}, P90 {}", of("/slowdown/mean"),
                                       of("/slowdown/p50"), of("/slowdown/p90"))});
  summary.add(
      {"preemptions", fmt::format("{}, of which {} within a minimum runtime", of("/preemptions"),
                                  of("/preemptions_within_min_runtime"))});
  summary.add({"lost work", fmt::format("{} GPU-hours, {} of those received", of("/lost_gpu_hours"),
                                        percent(figure(document, "/lost_ratio")))});
  summary.add(
      {"longest wait first in a team's line", duration_at(document, "/longest_wait_at_front_s")});
  summary.add({"last job finished", minute_of(document.at("finished"))});
  const std::string title =
      fmt::format("Simulated: {} of {} on {} GPUs under {}, with {} runtimes, from {} to {} UTC",
                  count_of(count(document, "/jobs"), "job"), text(document.at("cluster")),
                  of("/gpus"), text(document.at("policy")), text(document.at("runtimes")),
                  minute_of(document.at("from")), minute_of(document.at("to")));
  return join_sections(
      {printable(title) + '\n' + summary.to_string(), routed_tables(document),
       waits_table(document.at("waits")),
       titled_table(
           "GPU-hours",
           {"lrrrrrr", {"team", "asked", "owed", "received", "of owed", "wait P50", "P90"}},
           document.at("teams"), balance_cells),
       note_lines(document.at("notes"))},
      "");
}

}  // namespace

Question replay_question() {
  return {.command = "replay",
          .summary = "Simulate a cluster's past jobs under a scheduling or routing policy",
          .parameters = {kPolicy, kRuntimes, kOnlyCluster, kFrom, kTo, kReplayedGpus, kOfferedLoad,
                         kReplayedDays, kMinRuntimes, kDebugJobs, kScenarioSeed, kReplayedRoute,
                         kReplayedPools, kReplayedExtraWait},
          .answer = {answer_replay, describe_replay},
          .tables = [](std::string_view text) { return read_document(text, replay_page); }};
}

}  // namespace fleetpulse::answers
