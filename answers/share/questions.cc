#include "answers/share/documents.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "answers/parameters.h"
#include "models/share/period.h"
#include "models/share/scenario.h"

namespace fleetpulse::answers {
namespace {

using http::kBadRequest;
using http::Parameters;
using http::Problem;

constexpr std::size_t kMaxAddedJobs = 100'000;
constexpr double kMaxReplayedDays = 3660;

std::string answer_share(const Asking& asking) {
  const Selection selection = selection_of(asking);
  return share_json(dateline(asking, selection.range), share_report(asking.snapshot, selection),
                    asking.snapshot.site->share);
}

std::string answer_queue(const Asking& asking) {
  return queue_json(dateline(asking), advise_queue(asking.snapshot, selection_of(asking)));
}

share::Scenario scenario_of(const Parameters& given) {
  constexpr auto kMinRuntimes = names("declared", "simulated");
  const std::string min_runtimes = given.text("min_runtimes").value_or("declared");
  if (std::ranges::find(kMinRuntimes, min_runtimes) == kMinRuntimes.end()) {
    throw http::unknown_value("min_runtimes", min_runtimes, kMinRuntimes);
  }
  const std::optional<double> days = decimal(given, "days", 0.001, kMaxReplayedDays);
  return {.load = decimal(given, "load", 0.01, 100),
          .length = days ? std::optional{from_seconds(*days * to_seconds(kDay))} : std::nullopt,
          .adds_min_runtimes = min_runtimes == "simulated",
          .debug_jobs_per_day = decimal(given, "debug_jobs", 0, 10'000).value_or(0),
          .seed = static_cast<std::uint64_t>(
              given.integer("seed", 0, std::numeric_limits<std::int64_t>::max()).value_or(1))};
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

Trace trace_for(const Asking& asking, const ReplaySetup& setup) {
  Trace trace = trace_of(asking.snapshot, setup.cluster, range(asking), setup.runtimes);
  if (trace.jobs.empty()) {
    throw Problem(http::kNotFound, "no job with GPUs was submitted in the range and has ended");
  }
  return trace;
}

/// The sizes that the cluster had while the jobs arrived. With their arrivals moved, dates mean
/// nothing, and it has the greatest throughout.
share::ClusterSize size_during(const Trace& trace, const share::Scenario& scenario) {
  const share::ClusterSize whole = trace.cluster_size.value_or(share::ClusterSize{trace.peak_gpus});
  const Time first = trace.jobs.front().submitted;
  const Time last = std::max(trace.jobs.back().submitted, trace.last_start);
  const share::ClusterSize size{
      whole.at(first), {whole.gpus_from.upper_bound(first), whole.gpus_from.upper_bound(last)}};
  return scenario.load ? share::ClusterSize{size.most_gpus({})} : size;
}

/// Refuses a replay that would not end in reasonable time, before any job is added to it.
void check_size(std::span<const share::TraceJob> jobs, const share::Scenario& scenario,
                double gpus) {
  const double work_days = share::gpu_hours_of(jobs) / gpus / share::in_hours(kDay);
  const double real_days =
      to_seconds(jobs.back().submitted - jobs.front().submitted) / to_seconds(kDay);
  double days = scenario.load ? work_days / *scenario.load : real_days;
  days = scenario.length ? std::min(days, to_seconds(*scenario.length) / to_seconds(kDay)) : days;
  if (std::max(days, work_days) > 10 * kMaxReplayedDays) {
    throw Problem(kBadRequest, "the jobs would take over a century", "gpus");
  }
  if (days * scenario.debug_jobs_per_day > kMaxAddedJobs) {
    throw Problem(kBadRequest, fmt::format("that adds more than {} jobs", kMaxAddedJobs),
                  "debug_jobs");
  }
}

std::string answer_replay(const Asking& asking) {
  const Parameters& given = asking.parameters;
  const Site& site = *asking.snapshot.site;
  const std::optional<share::Policy> policy = given.choice<share::Policy>("policy");
  if (!policy) {
    throw Problem(kBadRequest, "give one of fifo, priority, fairshare, sjf and backfill", "policy");
  }
  const share::Scenario scenario = scenario_of(given);
  const std::optional<double> given_gpus = decimal(given, "gpus", 1, 1e7);
  ReplaySetup setup{.cluster = replayed_cluster(asking),
                    .policy = *policy,
                    .runtimes = given.choice<Runtimes>("runtimes").value_or(Runtimes::kLimit)};
  Trace trace = trace_for(asking, setup);
  const share::ClusterSize size =
      given_gpus ? share::ClusterSize{*given_gpus} : size_during(trace, scenario);
  setup.gpus = size.most_gpus({});
  if (!size.gpus_from.empty()) {
    setup.notes.emplace_back("the cluster changes size as it really did; these GPUs are its most");
  }
  if (!given_gpus && !trace.cluster_size) {
    setup.notes.emplace_back(
        "the cluster's size is not known, so it is taken as the most GPUs that its jobs held at "
        "once: give --gpus");
  }
  if (const auto too_large = std::erase_if(trace.jobs, [&](const share::TraceJob& job) {
        return job.descriptors.gpus > setup.gpus;
      })) {
    setup.notes.push_back(fmt::format("jobs larger than the cluster are left out: {}", too_large));
  }
  if (trace.jobs.empty()) {
    throw Problem(kBadRequest, "every job is larger than the cluster", "gpus");
  }
  check_size(trace.jobs, scenario, setup.gpus);

  const std::vector jobs = share::staged(std::move(trace.jobs), scenario, setup.gpus, site.share);
  share::TeamDemands teams;
  for (const share::TraceJob& job : jobs) {
    teams[job.descriptors.team] += share::gpu_hours_of({&job, 1});
  }
  const share::BudgetTree tree{site.budgets, setup.cluster, site.share.default_weight, teams};
  if (!tree.has_budgets()) {
    setup.notes.emplace_back("there are no budgets, so teams weigh the same");
  }
  if (tree.teams_left_out() > 0) {
    setup.notes.push_back(note_on_teams_left_out(tree.teams_left_out()));
  }
  // Once arrivals stop, the queue only drains, which says nothing of life under the load.
  const Time until = scenario.load ? jobs.back().submitted : kDistantFuture;
  const share::Replay replay = share::replay(jobs, *policy, size, tree, site, until);
  return replay_json(setup, share::outcome_of(replay, jobs, tree, site.share));
}

}  // namespace

std::vector<Question> about_share() {
  return {
      {.name = "get_share",
       .path = "/v1/share",
       .command = "share",
       .summary = "Show what each team was owed and received, and who squats",
       .parameters = {kCluster, kFrom, kTo, kLimit},
       .answer = answer_share,
       .tables = share_tables},
      {.name = "get_queue",
       .path = "/v1/queue",
       .command = "queue",
       .summary = "Show what should start, what may be preempted, and when nodes can drain",
       .parameters = {kCluster, kLimit},
       .answer = answer_queue,
       .tables = queue_tables},
      {.command = "replay",
       .summary = "Simulate a cluster's past jobs under a scheduling policy",
       .parameters =
           {{"policy", "POLICY", "fifo, priority, fairshare, sjf or backfill"},
            {"runtimes", "SOURCE", "What the policy is told: limit (default), predicted or actual"},
            kCluster,
            kFrom,
            kTo,
            {"gpus", "N", "The cluster's size (default: as configured or observed)"},
            {"load", "TIMES", "Compress arrivals until demand is this many times the supply"},
            {"days", "N", "Only the jobs that then arrive in the first N days"},
            {"min_runtimes", "SOURCE", "declared (default), or simulated where none is declared"},
            {"debug_jobs", "N", "Add this many simulated debug jobs a day"},
            {"seed", "N", "Picks what is simulated (default 1)"}},
       .answer = answer_replay,
       .tables = replay_tables}};
}

}  // namespace fleetpulse::answers
