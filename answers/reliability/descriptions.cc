#include "answers/reliability/descriptions.h"

#include "answers/reliability/questions.h"

namespace fleetpulse::answers {
namespace {

void describe_rate(json::Object& out, const reliability::Rate& rate) {
  out.name("Estimate");
  out.field("value", rate.value);
  out.field("low", rate.low, "The lower end of the 95% interval");
  out.field("high", rate.high, "The upper end of the 95% interval");
}

}  // namespace

void describe_mtbi(json::Object& out, const reliability::Mtbi& mtbi) {
  describe_rate(out, {mtbi.gpu_hours, mtbi.low_gpu_hours, mtbi.high_gpu_hours});
}

void describe_node_failure_rate(json::Object& out, reliability::Tally failures) {
  out.field("failures_per_1000_node_days",
            reliability::poisson_rate(failures.count, failures.exposure / 1000), describe_rate);
}

void describe_failure(json::Object& out, const goodput::Failure& failure) {
  out.name("Failure");
  out.field("error", failure.error, "Why training stopped, by the job's own log");
  out.field("reason", failure.reason());
  out.field("rank", failure.rank, "The rank that failed first");
  out.field("node", json::or_null(failure.node), "The node that failed first");
}

void describe_fault(json::Object& out, const reliability::FaultId& fault) {
  out.name("Fault");
  out.field("category", fault.category);
  out.field("xid", fault.xid);
  out.field("node", fault.node);
  out.field("gpu", json::or_null(fault.gpu));
  out.field("time", fault.time, "When it was first reported");
}

void describe_waste(json::Object& out, const reliability::Waste& waste) {
  out.name("Cost");
  out.field("gpu_hours", waste.gpu_hours(),
            "The sum of the recovery, lost, degraded, startup and estimated GPU-hours");
  out.field("money", waste.money, "At the configured prices, without `unpriced_gpu_hours`");
  out.field("recovery_gpu_hours", waste.recovery_gpu_hours,
            "From the last sign of training to the stop");
  out.field("lost_gpu_hours", waste.lost_gpu_hours, "Training that had to be done again");
  out.field("degraded_gpu_hours", waste.degraded_gpu_hours,
            "Of GPUs that were out while the rest trained on");
  out.field("startup_gpu_hours", waste.startup_gpu_hours, "Of starting again");
  out.field("estimated_gpu_hours", waste.estimated_gpu_hours,
            "Assumed, for jobs that report no progress");
  out.field("unpriced_gpu_hours", waste.unpriced_gpu_hours,
            "The part of `gpu_hours` that has no price");
}

void describe_job_labels(json::Object& out, const goodput::Labels& labels) {
  out.field("hardware", json::or_null(labels.hardware));
  out.field("team", json::or_null(labels.team));
  out.field("user", json::or_null(labels.user));
}

std::string dateline_of(const Json& document) {
  if (document.at("as_of").is_null()) {
    return "";
  }
  const std::string as_of = minute_of(document.at("as_of"));
  return printable(document.contains("from")
                       ? fmt::format("{} to {} UTC, as of {}", minute_of(document.at("from")),
                                     minute_of(document.at("to")), as_of)
                       : fmt::format("As of {} UTC", as_of)) +
         '\n';
}

std::string dated_page(const Json& document, const std::vector<std::string>& sections,
                       std::string_view if_none) {
  return join_sections({dateline_of(document), join_sections(sections, if_none)}, "");
}

std::string cost_cell(const Json& item) {
  const double gpu_hours = figure(item, "/cost/gpu_hours").value_or(0);
  return (figure(item, "/cost/estimated_gpu_hours") > gpu_hours / 2 ? "~" : "") + number(gpu_hours);
}

std::string fault_name(const Json& fault, const std::string& cause) {
  return fault.is_null() || fault.at("xid").is_null()
             ? cause
             : fmt::format("{} (Xid {})", cause, count(fault, "/xid"));
}

}  // namespace fleetpulse::answers
