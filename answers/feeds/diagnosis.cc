#include "answers/feeds/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "answers/input/disputes.h"
#include "answers/input/rejected.h"
#include "answers/text.h"

namespace fleetpulse::answers {
namespace {

using Findings = std::vector<FeedFinding>;

struct FeedUse {
  std::string_view answers;
  std::string_view how_to_add;
};

/// In the order of `FeedKind`.
constexpr std::array<FeedUse, kCount<FeedKind>> kFeedUses{{
    {"GPU time, interruptions, shares and costs", "run with --slurm or --kubernetes"},
    {"why jobs wait, and the ends of jobs that vanish", "run with --slurm or --kubernetes"},
    {"capacity, availability and nodes' failure rates", "run with --slurm or --kubernetes"},
    {"idle GPUs, energy, and hangs of jobs that report no steps",
     "run with --prometheus URL, of a server that scrapes dcgm-exporter or AMD's exporter"},
    {"the causes of interruptions, and failing nodes",
     "run with --prometheus URL for dcgm-exporter's Xids, or send the kernel's log (faults.md)"},
    {"measured goodput, lost work and slow jobs",
     "send trainers' logs (training-logs.md), or add the Python client (python.md)"},
    {"stranded power and boards' energy",
     "set power.metric on the Prometheus collector, or send meters' readings (meters.md)"},
}};

/// Under the half hour that separates the closest common time zones.
constexpr Duration kMostAhead = 25 * kMinute;

bool is_behind(const CollectorStatus& collector) {
  return collector.backfill_ratio || !collector.last_success;
}

bool serves(const CollectorStatus& collector, std::string_view cluster) {
  return collector.cluster.empty() || collector.cluster == cluster;
}

bool can_supply(CollectorType type, FeedKind kind) {
  using enum FeedKind;
  return type == CollectorType::kPrometheus
             ? kind == kGpuSamples || kind == kFaults || kind == kPower
             : kind == kJobs || kind == kQueue || kind == kNodes;
}

void check_collector(const CollectorStatus& collector, Findings& findings) {
  if (!collector.error.empty()) {
    findings.push_back(
        {FindingKind::kCollectorFailing, collector.cluster,
         fmt::format("collector {} is failing: {}", quote(collector.name), collector.error),
         "mend the source or its [[collect]] table; the collector goes on from where it stopped"});
  } else if (!collector.warning.empty()) {
    findings.push_back(
        {FindingKind::kCollectorWarning, collector.cluster,
         fmt::format("collector {} does not get all it needs", quote(collector.name)),
         collector.warning});
  }
  if (collector.error.empty() && is_behind(collector)) {
    findings.push_back({FindingKind::kBackfilling, collector.cluster,
                        fmt::format("collector {} is still reading history, so answers are partial",
                                    quote(collector.name)),
                        "wait, and ask again"});
  }
}

void note_missing_feed(const std::string& cluster, FeedKind kind,
                       std::span<const CollectorStatus> collectors, Findings& findings) {
  const FeedUse& use = kFeedUses[static_cast<std::size_t>(kind)];
  std::string next_step{use.how_to_add};
  for (const CollectorStatus& collector : collectors) {
    if (!serves(collector, cluster) || !can_supply(collector.type, kind)) {
      continue;
    }
    if (!collector.error.empty() || is_behind(collector)) {
      return;  // The collector has a finding of its own, and may yet bring the feed.
    }
    if (kind != FeedKind::kPower) {  // Power is collected only on request.
      next_step = fmt::format(
          "collector {} has found none: check that its source has them, and its `cluster`{}",
          quote(collector.name),
          kind == FeedKind::kFaults ? "; or send the kernel's log (faults.md)" : "");
    }
  }
  findings.push_back(
      {FindingKind::kFeedMissing, cluster,
       fmt::format("no feed of {}, so these are missing: {}", name_of(kind), use.answers),
       std::move(next_step)});
}

void check_feed(const ClusterSurvey& survey, FeedKind kind, Time now, bool is_backfilling,
                Findings& findings) {
  const FeedHealth& feed = survey.feeds[kind];
  if (feed.state == FeedState::kStopped && !is_backfilling) {
    findings.push_back(
        {FindingKind::kFeedStopped, survey.cluster,
         fmt::format("the feed of {} stopped at {}", name_of(kind), format_time(*feed.last_event)),
         "start its sender again; if that runs, its time_zone may be wrong"});
  } else if (feed.last_event > now + kMostAhead) {
    findings.push_back({FindingKind::kWrongZone, survey.cluster,
                        fmt::format("the feed of {} is dated {} ahead of now", name_of(kind),
                                    hours(to_hours(*feed.last_event - now))),
                        "set its source's time_zone, or mend its sender's clock"});
  }
}

void check_joins(const ClusterSurvey& survey, Findings& findings) {
  const auto add = [&](FindingKind kind, std::string problem, std::string next_step) {
    findings.push_back({kind, survey.cluster, std::move(problem), std::move(next_step)});
  };
  const bool has_placed_jobs = !survey.node_of_a_job.empty();
  if (const std::optional<Twin>& twin = survey.twin) {
    add(FindingKind::kSplitCluster,
        fmt::format(
            "{} {}, such as for {}: they look like one cluster under two names",
            survey.has(FeedKind::kJobs) ? "its jobs are also in" : "the jobs on its nodes are in",
            quote(twin->cluster), twin->example),
        "give all sources of both the same `cluster`, and send their events again");
  }
  if (const std::optional<feeds::ClockShift>& shift = survey.fault_shift) {
    add(FindingKind::kWrongZone,
        fmt::format("{} are dated {} {} a job failed on their node",
                    count_of(static_cast<std::int64_t>(shift->faults_matched), "fault"),
                    hours(to_hours(std::chrono::abs(shift->faults_late_by))),
                    shift->faults_late_by > Duration::zero() ? "after" : "before"),
        "set the time_zone of the source of faults, or of jobs, and send its events again");
  }
  if (has_placed_jobs && survey.reporting_nodes > 0 &&
      survey.jobless_nodes.size() == survey.reporting_nodes) {
    add(FindingKind::kNodeNames,
        fmt::format("faults and samples name nodes such as {}, and jobs only others, such as {}",
                    quote(survey.jobless_nodes.front()), quote(survey.node_of_a_job)),
        "have the sources use the scheduler's names; in Prometheus, relabel that to `node`");
  } else if (survey.has(FeedKind::kJobs) &&
             survey.busy_gpu_hours_with_job < survey.busy_gpu_hours / 2) {
    add(FindingKind::kSamplesWithoutJob,
        fmt::format("only {} of the GPUs' busy time finds its job",
                    percent(survey.busy_gpu_hours_with_job / survey.busy_gpu_hours)),
        "have the exporter label GPUs with their job or pod (prometheus.md), and check that all "
        "jobs are collected");
  }
}

void check_input(const state::Snapshot& snapshot, Findings& findings) {
  if (std::optional note = note_on_disputes(snapshot)) {
    findings.push_back({FindingKind::kSplitCluster, std::string{kDefaultCluster}, *std::move(note),
                        "set `cluster` on that source, and send its events again"});
  }
  if (snapshot.counters.warnings[WarningKind::kClockSkew] > 0) {
    findings.push_back({FindingKind::kWrongZone, "",
                        "some messages are dated far from when they reached Kafka",
                        "the log names the topic; set its time_zone, or time_source = \"kafka\""});
  }
  const RejectedPage rejected = list_rejected(snapshot, 1);
  for (const NumberedRejection& newest : rejected.rejections) {
    if (snapshot.now - newest.input.received < kDay) {
      findings.push_back(
          {FindingKind::kRejectedInput, "",
           fmt::format("input from {} was rejected: {}", quote(newest.input.origin.source),
                       newest.input.rejection.cause),
           "see /v1/rejected, mend the source, and send that input again"});
    }
  }
}

}  // namespace

std::string_view answers_needing(FeedKind kind) {
  return kFeedUses[static_cast<std::size_t>(kind)].answers;
}

std::vector<FeedFinding> diagnose_feeds(const state::Snapshot& snapshot,
                                        std::span<const ClusterSurvey> clusters,
                                        std::span<const CollectorStatus> collectors) {
  Findings findings;
  for (const CollectorStatus& collector : collectors) {
    check_collector(collector, findings);
  }
  if (snapshot.clusters.empty() && findings.empty()) {
    findings.push_back({FindingKind::kNoEvents, "", "no event has arrived",
                        collectors.empty()
                            ? "run with --slurm, --kubernetes or --prometheus URL"
                            : "the collectors have found no GPU: check what their sources show"});
  }
  // Where there is nothing but benchmarks, the feeds that they lack are what to connect next.
  const bool has_more_than_benchmarks =
      !collectors.empty() || clusters.size() < snapshot.clusters.size() ||
      !std::ranges::all_of(clusters, &ClusterSurvey::is_benchmarks);
  for (const ClusterSurvey& survey : clusters) {
    // History is read oldest first, so a feed looks stopped until its collector has caught up.
    const bool is_backfilling = std::ranges::any_of(collectors, [&](const CollectorStatus& each) {
      return each.backfill_ratio && serves(each, survey.cluster);
    });
    const bool needs_feeds = !survey.twin && !(survey.is_benchmarks && has_more_than_benchmarks);
    for (const FeedKind kind : all_values<FeedKind>()) {
      if (needs_feeds && !survey.has(kind)) {
        note_missing_feed(survey.cluster, kind, collectors, findings);
      }
      check_feed(survey, kind, snapshot.now, is_backfilling, findings);
    }
    check_joins(survey, findings);
  }
  check_input(snapshot, findings);
  std::ranges::stable_sort(findings, {}, &FeedFinding::kind);
  return findings;
}

}  // namespace fleetpulse::answers
