#pragma once

// The questions about reliability, and what their files share. For this folder alone.

#include <string>
#include <string_view>
#include <vector>

#include "answers/cells.h"
#include "answers/parameters.h"
#include "answers/reliability/descriptions.h"
#include "models/reliability/statistics.h"

namespace fleetpulse::answers {

Question incidents_question();
Question nodes_question();
Question mtbi_question();
Question stragglers_question();
Question capacity_question();
Question maintenance_question();
Question spare_plan_question();
Question checkpoint_plan_question();

// Parameters of both plans.

inline constexpr std::int64_t kMaxPlannedGpus = 10'000'000;
inline constexpr std::int64_t kMaxDomainGpus = 100'000;
inline constexpr http::Text kObservedHardware{"hardware", "NAME",
                                              "Use what was observed on this hardware"};

/// The canonical name of `hardware`. Empty if it is not given.
std::string observed_hardware(const Asking& asking);

// Fields.

inline constexpr std::string_view kAboutLacksSoundNodes =
    "Only faults name nodes, so rates are overstated";

void describe_waste(json::Object& out, const reliability::Waste& waste);
void describe_incident(json::Object& out, const Incident& incident);

/// Writes `hardware`, `team` and `user`.
void describe_job_labels(json::Object& out, const goodput::Labels& labels);

/// Writes `failures_per_1000_node_days`, from failures over node-days.
void describe_node_failure_rate(json::Object& out, reliability::Tally failures);

// Text.

using Cells = std::vector<std::string>;

/// A question's `tables`, from a function that draws its parsed answer.
template <std::string (*Draw)(const Json&)>
std::string drawn_by(std::string_view answer) {
  return read_document(answer, Draw);
}

/// A page of text: the answer's dates, then `sections`, or `if_none` if they are all empty.
std::string dated_page(const Json& document, const std::vector<std::string>& sections,
                       std::string_view if_none);

/// The GPU-hours of the item's `cost`, after a `~` if most of them are estimated.
std::string cost_cell(const Json& item);

/// `cause`, and the fault's Xid if it has one.
std::string fault_name(const Json& fault, const std::string& cause);

std::string incident_table(const std::string& title, const Json& incidents);

}  // namespace fleetpulse::answers
