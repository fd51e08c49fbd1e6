#include "answers/feeds/questions.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <vector>

#include "answers/cells.h"
#include "answers/feeds/diagnosis.h"
#include "answers/parameters.h"

namespace fleetpulse::answers {
namespace {

struct FeedsAnswer {
  std::optional<Time> as_of;
  std::vector<ClusterSurvey> clusters;
  std::vector<CollectorStatus> collectors;
  std::vector<FeedFinding> findings;
};

FeedsAnswer examine_feeds(const Asking& asking, std::span<const CollectorStatus> collectors) {
  FeedsAnswer answer{as_of(asking.snapshot)};
  const std::optional<std::string> only = known_cluster(asking);
  for (const std::string& cluster : clusters_of(asking.snapshot, {.cluster = only})) {
    answer.clusters.push_back(survey_feeds(asking.snapshot, cluster));
  }
  std::ranges::copy_if(collectors, std::back_inserter(answer.collectors),
                       [&](const CollectorStatus& each) {
                         return !only || each.cluster.empty() || each.cluster == *only;
                       });
  answer.findings = diagnose_feeds(asking.snapshot, answer.clusters, answer.collectors);
  return answer;
}

FeedsAnswer answer_feeds(const Asking& asking) {
  return examine_feeds(asking, {});
}

void describe_cluster_feeds(json::Object& out, const ClusterSurvey& survey) {
  out.name("ClusterFeeds");
  out.field("cluster", survey.cluster);
  out.object("feeds", [&](json::Object& feeds) {
    for (const FeedKind kind : all_values<FeedKind>()) {
      feeds.object(name_of(kind), [&](json::Object& feed) {
        feed.field("state", survey.feeds[kind].state);
        feed.field("last_event", survey.feeds[kind].last_event);
        feed.field("needed_for", answers_needing(kind), "The answers that are missing without it");
      });
    }
  });
  out.field("counted_from", survey.range.from, "A week before the cluster's newest event");
  out.null_unless(survey.has(FeedKind::kFaults), [&](json::Object& faults) {
    faults.field("faults", survey.faults);
    faults.field("faults_with_job", survey.faults_with_job,
                 "On a node that a job held at the time");
  });
  out.null_unless(survey.has(FeedKind::kGpuSamples), [&](json::Object& samples) {
    samples.field("busy_gpu_hours", survey.busy_gpu_hours, "By the GPUs' samples");
    samples.field("busy_gpu_hours_with_job", survey.busy_gpu_hours_with_job);
  });
}

void describe_collector(json::Object& out, const CollectorStatus& collector) {
  out.name("Collector");
  out.field("name", collector.name);
  out.field("type", collector.type);
  out.field("cluster", json::or_null(collector.cluster));
  out.field("up", collector.is_up(), "Whether its last round succeeded");
  out.field("last_success", collector.last_success);
  out.field("error", json::or_null(collector.error), "Why its last round failed");
  out.field("failing_since", collector.failing_since);
  out.field("warning", json::or_null(collector.warning),
            "What its last round could not read, though it succeeded");
  out.field("collected_until", collector.collected_until,
            "Everything before this has been read and stored");
  out.field("backfill_ratio", collector.backfill_ratio, "Null once its history is read");
  out.field("events", collector.events, "Since the daemon started");
  out.field("rejected", collector.rejected);
}

void describe_feed_finding(json::Object& out, const FeedFinding& finding) {
  out.name("FeedFinding");
  out.field("kind", finding.kind);
  out.field("cluster", json::or_null(finding.cluster));
  out.field("problem", finding.problem);
  out.field("next_step", finding.next_step);
}

void describe_feeds(json::Object& out, const FeedsAnswer& answer) {
  describe_as_of(out, answer.as_of);
  out.field("findings", answer.findings, describe_feed_finding, "Most urgent first");
  out.field("clusters", answer.clusters, describe_cluster_feeds);
  out.field("collectors", answer.collectors, describe_collector, "Those that this daemon runs");
}

std::string minute_or_unknown(const Json& time) {
  return time.is_null() ? std::string{kUnknown} : minute_of(time);
}

std::string cluster_feeds_section(const Json& cluster) {
  Table table("lll", {"feed", "state", "last event (UTC)"});
  for (const auto& feed : cluster.at("feeds").items()) {
    table.add({feed.key(), text(feed.value().at("state")),
               minute_or_unknown(feed.value().at("last_event"))});
  }
  std::string section =
      fmt::format("Cluster {}\n{}", printable(text(cluster.at("cluster"))), table.to_string());
  const std::string since = minute_of(cluster.at("counted_from"));
  if (figure(cluster, "/faults") > 0) {
    section += fmt::format("  Faults since {}: {} of {} find their job\n", since,
                           number_at(cluster, "/faults_with_job"), number_at(cluster, "/faults"));
  }
  if (figure(cluster, "/busy_gpu_hours") > 0) {
    section += fmt::format("  Samples since {}: {} of {} busy GPU-hours find their job\n", since,
                           number_at(cluster, "/busy_gpu_hours_with_job"),
                           number_at(cluster, "/busy_gpu_hours"));
  }
  return section;
}

std::vector<std::string> collector_row(const Json& collector) {
  std::string state = collector.at("up").get<bool>() ? "up" : "starting";
  if (!collector.at("error").is_null()) {
    state = "failing";
  } else if (const std::optional ratio = figure(collector, "/backfill_ratio")) {
    state = "backfilling, " + percent(ratio);
  }
  return {text(collector.at("name")),
          text(collector.at("cluster")),
          state,
          minute_or_unknown(collector.at("collected_until")),
          number_at(collector, "/events"),
          number_at(collector, "/rejected")};
}

std::string findings_section(const Json& findings) {
  std::string section = findings.empty() ? "Nothing is wrong or missing.\n" : "To do, in order\n";
  int place = 0;
  for (const Json& finding : findings) {
    const Json& cluster = finding.at("cluster");
    section += fmt::format("{:>3}. {}{}\n     Next: {}\n", ++place,
                           cluster.is_null() ? "" : printable(text(cluster)) + ": ",
                           printable(text(finding.at("problem"))),
                           printable(text(finding.at("next_step"))));
  }
  return section;
}

std::string feeds_page(const Json& document) {
  const Table collectors("llllrr",
                         {"name", "cluster", "state", "read until (UTC)", "events", "rejected"});
  std::vector sections{
      titled_table("Collectors", collectors, document.at("collectors"), collector_row)};
  for (const Json& cluster : document.at("clusters")) {
    sections.push_back(cluster_feeds_section(cluster));
  }
  sections.push_back(findings_section(document.at("findings")));
  return join_sections(sections, "");
}

}  // namespace

Question feeds_question() {
  return {.name = "get_feeds",
          .path = "/v1/feeds",
          .command = "doctor",
          .summary = "Say which feeds are alive, whether they join up, and what to do next",
          .parameters = {kOnlyCluster},
          .answer = {answer_feeds, describe_feeds},
          .tables = [](std::string_view answer) { return read_document(answer, feeds_page); }};
}

std::string feeds_json(const Asking& asking, std::span<const CollectorStatus> collectors) {
  return json::to_line(examine_feeds(asking, collectors), describe_feeds);
}

}  // namespace fleetpulse::answers
