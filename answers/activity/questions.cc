#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "answers/activity/descriptions.h"
#include "answers/activity/gpus_now.h"
#include "answers/goodput/ledgers.h"
#include "answers/reliability/descriptions.h"
#include "answers/reliability/questions.h"

namespace fleetpulse::answers {
namespace {

constexpr std::size_t kUnusedGpusListed = 64;

struct JobUsage {
  std::string cluster;
  std::string job;
  goodput::Labels labels;
  std::optional<double> gpus;
  activity::Usage usage;
  goodput::GpuTime allocated = 0;
  Time attempt_start;  ///< Of its latest attempt in the range.
  std::vector<activity::GpuName> unused;

  std::int64_t wasted_s() const { return usage.sums[activity::Sum::kIdleS] + usage.hung_s; }
};

struct ActivityAnswer {
  Dateline when;
  activity::Usage usage;
  goodput::GpuTime allocated = 0;
  SpareUsage spare;
  std::map<std::string, SpareUsage> spare_by_hardware;
  std::vector<JobUsage> jobs;
  GpusNow now;
  std::vector<std::string> notes;
};

void add_cluster_activity(const state::Snapshot& snapshot, const std::string& cluster,
                          TimeRange range, ActivityAnswer& answer) {
  visit_totals(snapshot, cluster, {.range = range}, goodput::Ledger::kAllTime,
               [&](Time, const goodput::Labels&, const goodput::Totals& totals) {
                 answer.allocated += totals.allocated;
               });
  if (!has_samples(snapshot, cluster)) {
    answer.notes.push_back(
        fmt::format("cluster '{}' has no GPU samples; send dcgm-exporter's "
                    "series, or the CSV of nvidia-smi --query-gpu",
                    cluster));
    return;
  }
  const std::vector parts = parts_of(range, {});
  visit_usage(snapshot, cluster, parts, [&](const UsageEntry& entry) {
    std::vector<JobUsage>& jobs = answer.jobs;
    if (jobs.empty() || jobs.back().job != entry.job || jobs.back().cluster != cluster) {
      jobs.push_back({cluster, std::string{entry.job}});
    }
    JobUsage& job = jobs.back();
    if (const goodput::Attempt& attempt = entry.account.attempt;
        job.attempt_start != attempt.start) {
      job.attempt_start = attempt.start;
      job.labels = entry.account.labels();
      job.gpus = attempt.descriptors.gpus;
    }
    job.usage += entry.usage;
    answer.usage += entry.usage;
  });
  visit_spare_usage(
      snapshot, cluster, parts,
      [&](Time, activity::Spare kind, std::string_view hardware, const activity::Usage& usage) {
        answer.spare[kind] += usage;
        answer.spare_by_hardware[snapshot.site->hardware.canonical(hardware)][kind] += usage;
      });
  answer.now.add_cluster(snapshot, cluster);
}

/// Adds what is read only for the jobs that are listed.
void complete(const state::Snapshot& snapshot, TimeRange range, JobUsage& job) {
  const JobFinder finder{snapshot, job.cluster};
  for (const goodput::Ledger& ledger :
       finder.ledgers(finder.load(job.job), goodput::Ledger{goodput::Ledger::kAllTime, range})) {
    job.allocated += ledger.sum().allocated;
  }
  job.labels.hardware = snapshot.site->hardware.canonical(job.labels.hardware);
  job.unused = unused_gpus(snapshot.store, job.cluster, job.job, job.attempt_start);
}

ActivityAnswer answer_activity(const Asking& asking) {
  const Selection selection = selection_of(asking);
  ActivityAnswer answer{dateline(asking, selection.range)};
  for (const std::string& cluster : clusters_of(asking.snapshot, selection)) {
    add_cluster_activity(asking.snapshot, cluster, selection.range, answer);
  }
  keep_greatest(answer.jobs, selection.limit, &JobUsage::wasted_s);
  for (JobUsage& job : answer.jobs) {
    complete(asking.snapshot, selection.range, job);
  }
  keep_greatest(answer.now.unheld_nodes, selection.limit,
                [](const UnheldNode& node) { return std::pair{node.busy, node.gpus.size()}; });
  if (!answer.spare[activity::Spare::kUnattributed].sums.empty()) {
    answer.notes.emplace_back(
        "some GPUs of shared nodes have no known holder; give their samples a job or pod label, or "
        "their jobs gpu_indices");
  }
  return answer;
}

void describe_job_usage(json::Object& out, const JobUsage& job) {
  out.name("JobActivity");
  out.field("cluster", job.cluster);
  out.field("job", job.job);
  describe_job_labels(out, job.labels);
  out.field("gpus", job.gpus);
  describe_usage(out, job.usage, job.allocated);
  out.field("unused_gpu_count", job.unused.size(), "Held by its latest attempt, and never used");
  out.field("unused_gpus",
            std::span{job.unused}.first(std::min(job.unused.size(), kUnusedGpusListed)),
            describe_gpu_name, "The first 64");
}

void describe_gpus_now(json::Object& out, const GpusNow& now) {
  out.null_unless(now.has_any(), [&](json::Object& counts) {
    counts.field("busy", now.busy, "Held by a job, and in use");
    counts.field("idle", now.idle, "Held by a job, and not in use");
    counts.field("unheld", now.unheld);
    counts.field("unattributed", now.unattributed);
  });
}

void describe_activity(json::Object& out, const ActivityAnswer& answer) {
  describe_dateline(out, answer.when);
  describe_usage(out, answer.usage, answer.allocated);
  describe_spare_usage(out, answer.spare);
  out.field("jobs", answer.jobs, describe_job_usage, "Most idle and hung GPU time first");
  using OfHardware = std::pair<std::string, SpareUsage>;
  out.field(
      "spare_by_hardware",
      std::vector<OfHardware>{answer.spare_by_hardware.begin(), answer.spare_by_hardware.end()},
      [](json::Object& each, const OfHardware& type) {
        each.field("hardware", json::or_null(type.first), "As the samples name it");
        describe_spare_usage(each, type.second);
      });
  out.field("now", answer.now, describe_gpus_now, "GPUs, by samples of the last ten minutes");
  out.field("unheld_nodes", answer.now.unheld_nodes,
            [](json::Object& each, const UnheldNode& node) {
              each.field("cluster", node.cluster);
              each.field("node", node.node);
              each.field("gpus", node.gpus, "Those that no job holds now");
              each.field("busy", node.busy, "How many of those are in use all the same");
            });
  out.field("notes", answer.notes, "Sentences for people");
}

std::string activity_headlines(const Json& document) {
  Table table("ll", {});
  add_activity_rows(document, table);
  if (figure(document, "/now/busy")) {
    table.add({"GPUs now",
               fmt::format("{} busy, {} held and idle, {} held by no job, {} of unknown holder",
                           number_at(document, "/now/busy"), number_at(document, "/now/idle"),
                           number_at(document, "/now/unheld"),
                           number_at(document, "/now/unattributed"))});
  }
  return table.to_string();
}

std::string activity_page(const Json& document) {
  const Table jobs("lllrrrrrl", {"cluster", "job", "user", "GPUs", "mean util", "idle GPU-hours",
                                 "hung", "kWh", "never used"});
  const auto job_row = [](const Json& job) {
    return Cells{text(job.at("cluster")),
                 text(job.at("job")),
                 text(job.at("user")),
                 number_at(job, "/gpus"),
                 percent(figure(job, "/activity/mean_util")),
                 number_at(job, "/activity/idle_gpu_hours"),
                 number_at(job, "/activity/hung_gpu_hours"),
                 number_at(job, "/energy_kwh"),
                 gpus_phrase(job.at("unused_gpus"))};
  };
  const Table nodes("lllr", {"cluster", "node", "GPUs", "in use"});
  const auto node_row = [](const Json& node) {
    const std::vector<std::string> gpus = node.at("gpus");
    return Cells{text(node.at("cluster")), text(node.at("node")),
                 fmt::to_string(fmt::join(gpus, ", ")), number_at(node, "/busy")};
  };
  return dated_page(
      document,
      {activity_headlines(document),
       titled_table("Jobs, by idle and hung time", jobs, document.at("jobs"), job_row),
       titled_table("GPUs that no job holds now", nodes, document.at("unheld_nodes"), node_row),
       note_lines(document.at("notes"))},
      "No GPU was sampled in this range.");
}

}  // namespace

std::vector<Question> about_activity() {
  return {{.name = "get_activity",
           .path = "/v1/activity",
           .command = "activity",
           .summary = "Show idle GPUs, who holds them, and the energy that jobs used",
           .parameters = {kOnlyCluster, kFrom, kTo, kLimit},
           .answer = {answer_activity, describe_activity},
           .tables = drawn_by<activity_page>,
           .defaults_for_people = {{"limit", "15"}}}};
}

}  // namespace fleetpulse::answers
