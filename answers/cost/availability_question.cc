#include <fmt/format.h>

#include <cmath>

#include "answers/cells.h"
#include "answers/cost/availability.h"
#include "answers/cost/questions.h"
#include "answers/cost/statement_forms.h"
#include "answers/reliability/descriptions.h"

namespace fleetpulse::answers {
namespace {

constexpr http::Integer kMostOutages{
    "limit", "The most nodes, and the most outages, to list", {1, 1'000'000}, 100'000};

struct AvailabilityAnswer {
  Dateline when;
  std::string currency;
  Availability found;
  std::vector<std::string> notes;
};

std::vector<std::string> notes_on_clusters(const Availability& found, TimeRange range) {
  std::vector<std::string> notes;
  for (const ClusterAvailability& each : found.clusters) {
    const auto note = [&](const std::string& words) {
      notes.push_back(fmt::format("cluster '{}' {}", each.cluster, words));
    };
    if (each.watched.empty()) {
      note("was not watched in this range");
    } else if (!each.has_node_events) {
      note("has no faults or node states, so its downtime is unknown");
    } else if (!each.is_size_known) {
      note("names only nodes that failed; give its gpus in the configuration");
    } else if (each.watched.from > range.from + kHour || each.watched.to < range.to - kHour) {
      note(fmt::format("was watched only from {} to {}", format_time(each.watched.from),
                       format_time(each.watched.to)));
    }
    if (each.target && each.availability() && !each.credit) {
      note("missed its target, but the credit needs its size, its hardware and a price");
    }
  }
  if (!std::ranges::all_of(found.outages,
                           [](const auto& each) { return each.hours.has_value(); })) {
    notes.emplace_back("no feed reports repairs, so outages without an end count for no time");
  }
  return notes;
}

/// Keeps the nodes that were down longest, and the longest outages, unplanned ones first.
void shorten(std::size_t limit, AvailabilityAnswer& answer) {
  auto& [clusters, nodes, outages] = answer.found;
  if (nodes.size() > limit || outages.size() > limit) {
    answer.notes.push_back(fmt::format(
        "of {} and {}, at most {} of each are listed, those down longest; raise the limit for more",
        count_of(std::ssize(nodes), "node"), count_of(std::ssize(outages), "outage"), limit));
    nodes.resize(std::min(nodes.size(), limit));
    keep_greatest(outages, limit,
                  [](const NodeOutage& each) { return std::pair{!each.is_planned, each.hours}; });
    std::ranges::stable_sort(outages, {}, [](const NodeOutage& each) { return each.whole.from; });
  }
}

AvailabilityAnswer answer_availability(const Asking& asking) {
  const auto limit = static_cast<std::size_t>(*kMostOutages(asking.parameters));
  const Selection selection{known_cluster(asking), month_or_range(asking)};
  AvailabilityAnswer answer{dateline(asking, selection.range), asking.snapshot.site->currency,
                            measure_availability(asking.snapshot, selection)};
  answer.notes = notes_on_clusters(answer.found, selection.range);
  shorten(limit, answer);
  return answer;
}

std::optional<double> to_the_cent(std::optional<double> amount) {
  return amount ? std::optional{std::round(*amount * 100) / 100} : std::nullopt;
}

void describe_cluster_availability(json::Object& out, const ClusterAvailability& cluster) {
  out.name("ClusterAvailability");
  out.field("cluster", cluster.cluster);
  out.field("from", cluster.watched.from, "The part of the range between its first event and now");
  out.field("to", cluster.watched.to);
  out.field("availability", cluster.availability(), "1 - down / (all - planned), in GPU-hours");
  out.field(
      "gpu_hours",
      json::known_if(cluster.is_size_known && cluster.gpu_hours.total > 0, cluster.gpu_hours.total),
      "Its whole capacity. Null if its size is not known");
  out.null_unless(cluster.has_node_events, [&](json::Object& known) {
    known.field("downtime_gpu_hours", cluster.gpu_hours.down, "Unplanned");
    known.field("planned_gpu_hours", cluster.gpu_hours.planned, "In maintenance, or drained");
    known.field("outages", cluster.outages, "Unplanned");
  });
  out.field("downtime_cost",
            cluster.has_node_events ? to_the_cent(cluster.downtime_cost) : std::nullopt);
  out.field("capacity_cost", to_the_cent(cluster.capacity_cost), "The price of `gpu_hours`");
  out.field("target", cluster.target, "The configured `availability_target`");
  out.field("credit", to_the_cent(cluster.credit), "Due from the vendor under `target`");
}

void describe_node_availability(json::Object& out, const NodeAvailability& node) {
  out.name("NodeAvailability");
  out.field("cluster", node.cluster);
  out.field("node", node.node);
  out.field("hardware", json::or_null(node.hardware));
  out.field("gpus", node.gpus, "The cluster's usual number, or 8, if the node states none");
  out.field("availability", node.hours.availability());
  out.field("hours", node.hours.total, "In the cluster");
  out.field("downtime_hours", node.hours.down, "Unplanned");
  out.field("planned_hours", node.hours.planned);
  out.field("outages", node.outages, "Unplanned");
}

void describe_node_outage(json::Object& out, const NodeOutage& outage) {
  out.name("NodeOutage");
  out.field("cluster", outage.cluster);
  out.field("node", outage.node);
  out.field("from", outage.whole.from);
  out.field("to", json::known_if(outage.whole.to != kDistantFuture, outage.whole.to),
            "Null while it goes on");
  out.field("planned", outage.is_planned);
  out.field("hours", outage.hours, "Within the range. Null if nothing would report its end");
  out.field("gpus", outage.gpus);
  out.field("cost", to_the_cent(outage.cost), "Of the node's GPUs for those hours");
  out.field("fault", outage.fault, describe_fault);
  out.field("reason", json::or_null(outage.reason));
  out.field("jobs", outage.jobs, "Those that it stopped");
}

void describe_availability(json::Object& out, const AvailabilityAnswer& answer) {
  out.name("Availability");
  describe_dateline(out, answer.when);
  out.field("currency", json::or_null(answer.currency));
  out.field("clusters", answer.found.clusters, describe_cluster_availability);
  out.field("nodes", answer.found.nodes, describe_node_availability, "Longest down first");
  out.field("outages", answer.found.outages, describe_node_outage, "In time order");
  out.field("notes", answer.notes, "Sentences for people");
}

/// With enough digits to tell 99.95% from 99.99%.
std::string nines_at(const Json& object, const std::string& pointer) {
  const std::optional<double> ratio = figure(object, pointer);
  return ratio ? fmt::format("{:.3f}%", *ratio * 100) : std::string(kUnknown);
}

std::vector<std::string> outage_cells(const Json& outage) {
  constexpr std::size_t kJobsNamed = 3;
  constexpr std::size_t kReasonBytes = 48;
  const Json& fault = outage.at("fault");
  std::string what = outage.at("planned") == true ? "planned" : "down";
  if (!fault.is_null()) {
    what = text(fault.at("category")) +
           (fault.at("xid").is_null() ? "" : fmt::format(" (Xid {})", count(fault, "/xid")));
  }
  std::vector<std::string> jobs = outage.at("jobs");
  if (const std::size_t all = jobs.size(); all > kJobsNamed) {
    jobs.resize(kJobsNamed);
    jobs.push_back(fmt::format("{} more", all - kJobsNamed));
  }
  return {minute_of(outage.at("from")),
          text(outage.at("cluster")),
          text(outage.at("node")),
          hours(figure(outage, "/hours")),
          what,
          fmt::format("{}", fmt::join(jobs, ", ")),
          to_valid_utf8(text(outage.at("reason")), kReasonBytes)};
}

std::string availability_as_text(const Json& answer) {
  const Json& currency = answer.at("currency");
  const std::string clusters =
      titled_table("Clusters",
                   {"lrrrrrrr",
                    {"cluster", "availability", "target", "outages", "GPU-hours down", "planned",
                     "cost of down", currency.is_null() ? "credit" : "credit, " + text(currency)}},
                   answer.at("clusters"), [](const Json& each) -> std::vector<std::string> {
                     return {text(each.at("cluster")),
                             nines_at(each, "/availability"),
                             nines_at(each, "/target"),
                             number_at(each, "/outages"),
                             number_at(each, "/downtime_gpu_hours"),
                             number_at(each, "/planned_gpu_hours"),
                             money(figure(each, "/downtime_cost")),
                             money(figure(each, "/credit"))};
                   });
  const std::string nodes = titled_table(
      "Nodes", {"llrrrr", {"cluster", "node", "availability", "outages", "hours down", "planned"}},
      answer.at("nodes"), [](const Json& each) -> std::vector<std::string> {
        return {text(each.at("cluster")),           text(each.at("node")),
                nines_at(each, "/availability"),    number_at(each, "/outages"),
                number_at(each, "/downtime_hours"), number_at(each, "/planned_hours")};
      });
  const std::string outages = titled_table(
      "Outages",
      {"lllrlll", {"from", "cluster", "node", "in range", "fault", "jobs stopped", "reason"}},
      answer.at("outages"), outage_cells);
  return join_sections(
      {dateline_of(answer), clusters, nodes, outages, note_lines(answer.at("notes"))},
      "There are no events yet.");
}

}  // namespace

Question availability_question() {
  return {.name = "get_availability",
          .path = "/v1/availability",
          .command = "availability",
          .summary = "Show each node's and cluster's downtime, and the credit due for it",
          .parameters = {kMonth, kFrom, kTo, kOnlyCluster, kMostOutages},
          .answer = {answer_availability, describe_availability},
          .tables = [](std::string_view json) { return read_document(json, availability_as_text); },
          .defaults_for_people = {{"limit", "20"}},
          .csv_table = "nodes"};
}

}  // namespace fleetpulse::answers
