#include "answers/paging.h"
#include "answers/reliability/incidents.h"
#include "answers/reliability/questions.h"
#include "models/reliability/hostlist.h"

namespace fleetpulse::answers {
enum class Recovery : std::uint8_t { kLocal, kCheckpoint };
}  // namespace fleetpulse::answers

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::Recovery> =
    names("local", "checkpoint");

namespace fleetpulse::answers {
namespace {

constexpr http::Choice<reliability::Cause> kCause{"cause", "CAUSE", "Only this cause"};
constexpr http::Text kBlamedNode{"node", "NAME", "Only what this node is to blame for"};
constexpr http::Text kStoppedJob{"job", "ID", "Only this job"};
constexpr http::Flag kOnlyInfrastructure{"infrastructure", "Only what the infrastructure caused"};
constexpr http::Choice<IncidentOrder> kSort{"sort", "ORDER", "Costliest or newest first",
                                            IncidentOrder::kCost};

struct IncidentsAnswer {
  Dateline when;
  Incidents incidents;
};

IncidentsAnswer answer_incidents(const Asking& asking) {
  const http::Parameters& given = asking.parameters;
  const std::size_t offset = list_offset(given);
  Selection selection = selection_of(asking);
  selection.limit += offset;
  const IncidentFilter filter{.cause = kCause(given),
                              .node = kBlamedNode(given),
                              .job = kStoppedJob(given),
                              .only_infrastructure = kOnlyInfrastructure(given),
                              .order = *kSort(given)};
  Incidents found = list_incidents(asking.snapshot, selection, filter);
  drop_first(found.incidents, offset);
  return {dateline(asking, selection.range), std::move(found)};
}

void describe_stopped_job(json::Object& out, const StoppedJob& job) {
  const JobInterruption& stop = job.stop;
  out.name("StoppedJob");
  out.field("job", stop.job);
  out.field("attempt", stop.attempt.value());
  out.field("time", stop.interruption.time);
  out.field("kind", stop.interruption.kind,
            "The attempt ended, restarted in its allocation, or trained on without some GPUs");
  out.field("recovery", stop.is_local() ? Recovery::kLocal : Recovery::kCheckpoint,
            "`local` if the rest of the job trained on, and else `checkpoint`");
  out.field("node", json::or_null(stop.node()), "The node that failed");
  out.field("failure", stop.interruption.failure, describe_failure);
  out.field("gpus", stop.gpus);
  describe_job_labels(out, stop.labels);
  out.field("time_to_resume_s", stop.time_to_resume);
  out.field("cost", job.waste, describe_waste);
}

void describe_incident_totals(json::Object& out, const reliability::CauseCost& totals) {
  out.field("count", totals.incidents, "Of incidents");
  out.field("interruptions", totals.interruptions);
  out.field("cost", totals.waste, describe_waste);
}

void describe_incidents_answer(json::Object& out, const IncidentsAnswer& answer) {
  describe_dateline(out, answer.when);
  describe_incidents(out, answer.incidents);
}

constexpr std::size_t kLongestHostlist = 32;

std::string place_of(const Json& incident) {
  if (incident.at("scope") == "rack") {
    return "rack " + text(incident.at("rack"));
  }
  const std::string nodes = text(incident.at("hostlist"));
  const std::size_t cut = nodes.rfind(',', kLongestHostlist);
  return nodes.size() > kLongestHostlist && cut != std::string::npos ? nodes.substr(0, cut) + ",…"
                                                                     : nodes;
}

/// An older daemon's answer has no `failure`.
std::string reason_of(const Json& incident) {
  const Json failure = incident.value("failure", Json());
  return failure.is_null() ? "" : text(failure.at("reason"));
}

std::string incidents_page(const Json& document) {
  return dated_page(document, {incidents_sections(document)}, "No incidents.");
}

}  // namespace

void describe_incident(json::Object& out, const Incident& incident) {
  out.name("Incident");
  out.field("id", incident.id, "The same on every replica; notices have it as `incident`");
  out.field("cluster", incident.cluster);
  out.field("time", incident.time);
  out.field("cause", incident.cause);
  out.field("infrastructure", incident.infrastructure,
            "Whether a fault is to blame, or a node failed");
  out.field("scope", incident.scope, "The widest thing that its interruptions share");
  out.field("fault", incident.fault, describe_fault);
  out.field("failure", incident.failure, describe_failure);
  out.field("hostlist", json::or_null(reliability::to_hostlist(incident.nodes)),
            "The nodes to blame, as a Slurm hostlist");
  out.field("rack", json::or_null(incident.rack));
  out.field("interruptions", incident.interruptions);
  out.field("time_to_resume_s", incident.time_to_resume, "Until the last job was back");
  out.field("cost", incident.waste, describe_waste);
  out.field("jobs", incident.jobs, describe_stopped_job, "The 20 costliest");
}

void describe_incidents(json::Object& out, const Incidents& incidents) {
  describe_incident_totals(out, incidents.total);
  out.field("by_cause", incidents.by_cause,
            [](json::Object& row, const reliability::CauseCost& totals) {
              row.field("cause", totals.cause);
              describe_incident_totals(row, totals);
            });
  out.field("incidents", incidents.incidents, describe_incident,
            "Each gathers the interruptions that one failure caused");
}

std::string incident_table(const std::string& title, const Json& incidents) {
  return titled_table(title,
                      {"llllllrrrl",
                       {"time", "cluster", "cause", "where", "job", "recovery", "resumed in",
                        "GPU-hours", "cost", ""}},
                      incidents, [](const Json& each) {
                        const Json& job = each.at("jobs").at(0);
                        const std::int64_t others = count(each, "/interruptions") - 1;
                        return Cells{
                            minute_of(each.at("time")),
                            text(each.at("cluster")),
                            fault_name(each.at("fault"), text(each.at("cause"))),
                            place_of(each),
                            text(job.at("job")) + (others > 0 ? fmt::format(" +{}", others) : ""),
                            text(job.at("recovery")),
                            duration_at(each, "/time_to_resume_s"),
                            cost_cell(each),
                            number_at(each, "/cost/money"),
                            reason_of(each)};
                      });
}

std::string incidents_sections(const Json& incidents) {
  if (count(incidents, "/count") == 0) {
    return "";
  }
  const double total = figure(incidents, "/cost/gpu_hours").value_or(0);
  std::string causes = titled_table(
      fmt::format("What {} cost, by cause", count_of(count(incidents, "/count"), "incident")),
      {"lrrrrr", {"cause", "incidents", "jobs stopped", "GPU-hours", "share", "cost"}},
      incidents.at("by_cause"), [&](const Json& each) {
        const double gpu_hours = figure(each, "/cost/gpu_hours").value_or(0);
        return Cells{text(each.at("cause")),
                     number_at(each, "/count"),
                     number_at(each, "/interruptions"),
                     cost_cell(each),
                     percent(total > 0 ? std::optional{gpu_hours / total} : std::nullopt),
                     number_at(each, "/cost/money")};
      });
  if (const auto estimated = figure(incidents, "/cost/estimated_gpu_hours"); estimated > 0) {
    causes += fmt::format("  {} GPU-hours are estimated (~), for jobs that report no progress\n",
                          number(estimated));
  }
  if (const auto unpriced = figure(incidents, "/cost/unpriced_gpu_hours");
      unpriced > 0 && figure(incidents, "/cost/money")) {
    causes += fmt::format("  The cost leaves out {} GPU-hours with no price\n", number(unpriced));
  }
  return causes + '\n' + incident_table("Incidents", incidents.at("incidents"));
}

Question incidents_question() {
  return {.name = "list_incidents",
          .path = "/v1/incidents",
          .command = "incidents",
          .summary = "Show what interruptions cost, by cause and one by one",
          .parameters = {kOnlyCluster, kFrom, kTo, kCause, kBlamedNode, kStoppedJob,
                         kOnlyInfrastructure, kSort, kLimit, kListOffset},
          .answer = {answer_incidents, describe_incidents_answer},
          .tables = drawn_by<incidents_page>,
          .csv_table = "incidents"};
}

}  // namespace fleetpulse::answers
