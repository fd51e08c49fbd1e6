#include "answers/power/plan_document.h"

#include <fmt/format.h>

#include <set>

#include "answers/power/power_parameters.h"
#include "answers/power/stranding.h"
#include "base/numbers.h"
#include "base/text.h"
#include "events/limits.h"
#include "models/power/topology.h"

namespace fleetpulse::answers {
namespace {

using http::Problem;
using power::LoadBasis;

constexpr std::int64_t kMaxMoves = 1'000'000;
constexpr std::int64_t kMaxNewRacks = 10'000;

std::optional<double> amount(const http::Parameters& parameters, const char* name, double most) {
  const std::optional<std::string> text = parameters.text(name);
  const auto value = text ? parse_plain<double>(*text) : std::nullopt;
  if (text && !(value >= 0 && value <= most)) {
    throw Problem(http::kBadRequest,
                  fmt::format("'{}' is not a number from 0 to {:.0f}", *text, most), name);
  }
  return value;
}

power::PlanRequest request_of(const http::Parameters& parameters) {
  power::PlanRequest request{
      .basis = parameters.choice<LoadBasis>("load").value_or(LoadBasis::kPeak),
      .max_moves = parameters.integer("max_moves", 0, kMaxMoves),
      .min_gain_watts = amount(parameters, "min_gain_watts", kMaxWatts).value_or(0),
      .raise_watts = amount(parameters, "raise_watts", kMaxWatts),
      .new_racks =
          static_cast<std::size_t>(parameters.integer("add_racks", 1, kMaxNewRacks).value_or(0)),
      .rack_watts = amount(parameters, "rack_watts", kMaxWatts),
      .rack_gpus = amount(parameters, "rack_gpus", kMaxGpus),
      .board = parameters.text("board")};
  if (request.new_racks == 0 && (request.rack_watts || request.rack_gpus || request.board)) {
    throw Problem(http::kBadRequest, "new racks are described, but not how many", "add_racks");
  }
  const std::string pinned = parameters.text("pin").value_or("");
  for (std::string_view rest = pinned; !rest.empty();) {
    request.pinned.emplace_back(trim(take_until(rest, ',')));
  }
  return request;
}

/// The one that is asked for, or else the only one with racks, or else the only one with boards.
std::string cluster_to_plan(const Asking& asking) {
  std::set<std::string_view> with_boards;
  std::vector<std::string_view> with_racks;
  for (const auto& [name, cluster] : asking.snapshot.site->clusters) {
    if (!cluster.boards.empty()) {
      with_boards.insert(name);
    }
    if (!cluster.boards.empty() && !cluster.racks.empty()) {
      with_racks.emplace_back(name);
    }
  }
  for (const auto& [name, cluster] : asking.snapshot.clusters) {
    if (cluster.info.last_event[Feed::kPower]) {
      with_boards.insert(name);
    }
  }
  const std::vector known(with_boards.begin(), with_boards.end());
  if (known.empty()) {
    throw Problem(http::kBadRequest,
                  "no switchboard is known; configure a cluster's boards and its rack file",
                  "cluster");
  }
  if (auto wanted = asking.parameters.text("cluster")) {
    if (!with_boards.contains(*wanted)) {
      throw http::unknown_value("cluster", *wanted, known);
    }
    return *std::move(wanted);
  }
  const auto& choices = with_racks.empty() ? known : with_racks;
  if (choices.size() > 1) {
    throw Problem(http::kBadRequest, fmt::format("choose one of {}", fmt::join(choices, ", ")),
                  "cluster");
  }
  return std::string(choices.front());
}

std::string answer_plan(const Asking& asking) {
  const power::PlanRequest request = request_of(asking.parameters);
  const std::string cluster = cluster_to_plan(asking);
  const TimeRange range = power_range(asking, cluster);
  const power::Stranding measured =
      request.basis == LoadBasis::kP99
          ? power_in_detail(asking.snapshot, cluster, range, {.transients = 0})
          : power_over(asking.snapshot, cluster, range);
  try {
    const ClusterSpec& spec = power::cluster_spec(*asking.snapshot.site, cluster);
    return power_plan_json(cluster, request, power::plan_site(spec, measured, request));
  } catch (const power::PlanError& error) {
    throw Problem(http::kBadRequest, error.what(), error.field());
  }
}

}  // namespace

Question power_plan_question() {
  return {.name = "plan_power",
          .path = "/v1/plan/power",
          .command = "plan power",
          .summary = "Find the fewest service-rack moves that free the most power",
          .parameters =
              {{"cluster", "NAME", "Which cluster, if there are several"},
               kPowerFrom,
               kPowerTo,
               {"load", "BASIS", "Take each board's load from its peak (default), p99 or racks"},
               {"max_moves", "N", "The most racks to move"},
               {"min_gain_watts", "WATTS", "What a move must free to be worth making"},
               {"pin", "RACK,...", "Racks that must stay, beside those that the rack file pins"},
               {"raise_watts", "WATTS", "What if every GPU's power cap rose by this much?"},
               {"add_racks", "N", "What if this many racks were added?"},
               {"rack_watts", "WATTS", "What each new rack draws (default: the mean compute rack)"},
               {"rack_gpus", "N", "The GPUs in each (default: the same)"},
               {"board", "NAME", "Where they go (default: wherever leaves the most room)"}},
          .answer = answer_plan,
          .tables = power_plan_tables,
          .needs_events = false};
}

}  // namespace fleetpulse::answers
