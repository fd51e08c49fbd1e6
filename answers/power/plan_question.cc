#include <fmt/format.h>

#include <array>
#include <set>

#include "answers/cells.h"
#include "answers/power/caps.h"
#include "answers/power/descriptions.h"
#include "answers/power/questions.h"
#include "answers/power/stranding.h"
#include "base/text.h"
#include "events/limits.h"
#include "models/power/site_plan.h"
#include "models/power/topology.h"

namespace fleetpulse::answers {
namespace {

using http::Problem;
using power::LoadBasis;
using power::SitePlan;

constexpr http::Between<double> kAnyWatts{0, kMaxWatts};

constexpr http::Text kPlannedCluster{"cluster", "NAME", "Which cluster, if there are several"};
constexpr http::Choice<LoadBasis> kLoadBasis{
    "load", "BASIS", "What each board's load is taken from", LoadBasis::kPeak};
constexpr http::Integer kMaxMoves{"max_moves", "The most racks to move", {0, 1'000'000}};
constexpr http::Number kMinGain{"min_gain_watts", "WATTS",
                                "What a move must free to be worth making", kAnyWatts, 0};
constexpr http::Text kPin{"pin", "RACK,...",
                          "Racks that must stay, beside those that the rack file pins"};
constexpr http::Number kRaise{"raise_watts", "WATTS",
                              "What if every GPU's power cap rose by this much?", kAnyWatts};
constexpr http::Integer kAddRacks{"add_racks", "What if this many racks were added?", {1, 10'000}};
constexpr http::Number kRackWatts{
    "rack_watts", "WATTS", "What each new rack draws (default: the mean compute rack)", kAnyWatts};
constexpr http::Number kRackGpus{
    "rack_gpus", "N", "The GPUs in each (default: the same)", {0, kMaxGpus}};
constexpr http::Text kNewRacksBoard{"board", "NAME",
                                    "Where they go (default: wherever leaves the most room)"};

struct PlanAnswer {
  std::string cluster;
  power::PlanRequest request;
  SitePlan site;
  std::optional<CapsAnswer> caps;
};

power::PlanRequest request_of(const http::Parameters& given) {
  power::PlanRequest request{.basis = *kLoadBasis(given),
                             .max_moves = kMaxMoves(given),
                             .min_gain_watts = *kMinGain(given),
                             .raise_watts = kRaise(given),
                             .new_racks = static_cast<std::size_t>(kAddRacks(given).value_or(0)),
                             .rack_watts = kRackWatts(given),
                             .rack_gpus = kRackGpus(given),
                             .board = kNewRacksBoard(given)};
  if (request.new_racks == 0 && (request.rack_watts || request.rack_gpus || request.board)) {
    throw Problem(http::kBadRequest, "new racks are described, but not how many", "add_racks");
  }
  const std::string pinned = kPin(given).value_or("");
  for (std::string_view rest = pinned; !rest.empty();) {
    request.pinned.emplace_back(trim(take_until(rest, ',')));
  }
  return request;
}

/// `cluster`, or else the only cluster with racks, or else the only one with boards.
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
  if (auto wanted = kPlannedCluster(asking.parameters)) {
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

PlanAnswer answer_plan(const Asking& asking) {
  const power::PlanRequest request = request_of(asking.parameters);
  const std::string cluster = cluster_to_plan(asking);
  const TimeRange range = power_range(asking, cluster);
  const power::Stranding measured =
      request.basis == LoadBasis::kP99
          ? power_in_detail(asking.snapshot, cluster, range, {.transients = 0})
          : power_over(asking.snapshot, cluster, range);
  try {
    const ClusterSpec& spec = asking.snapshot.site->spec_of(cluster);
    PlanAnswer answer{cluster, request, power::plan_site(spec, measured, request)};
    answer.caps = plan_caps(asking.snapshot, cluster, answer.site);
    return answer;
  } catch (const power::PlanError& error) {
    throw Problem(http::kBadRequest, error.what(), error.field());
  }
}

/// A balance, with the name of its tightest board.
struct NamedBalance {
  power::Balance balance;
  std::optional<std::string_view> tightest_board;
};

struct MoveRow {
  power::Move move;
  power::MovableRack rack;
  std::string_view from;
  std::string_view to;
  NamedBalance before;
  NamedBalance after;
};

std::optional<std::string_view> board_name(const SitePlan& site, std::optional<std::size_t> board) {
  return board ? std::optional<std::string_view>{site.problem.boards[*board].name} : std::nullopt;
}

NamedBalance named(const power::Balance& balance, const SitePlan& site) {
  return {balance, board_name(site, balance.tightest)};
}

std::vector<MoveRow> move_rows(const SitePlan& site) {
  std::vector<MoveRow> rows;
  rows.reserve(site.plan.moves.size());
  NamedBalance before = named(site.plan.before, site);
  for (const power::Move& move : site.plan.moves) {
    if (!rows.empty() && rows.back().move.step != move.step) {
      before = rows.back().after;
    }
    const power::MovableRack& rack = site.problem.racks[move.rack];
    rows.push_back({move, rack, site.problem.boards[rack.board].name,
                    site.problem.boards[move.to].name, before, named(move.after, site)});
  }
  return rows;
}

struct BoardRow {
  power::PlanBoard board;
  std::optional<std::string_view> parent;
  power::BoardDetails details;
  power::Draw after;
};

std::vector<BoardRow> board_rows(const SitePlan& site) {
  std::vector<BoardRow> rows;
  rows.reserve(site.boards.size());
  for (std::size_t index = 0; index < site.boards.size(); ++index) {
    const power::PlanBoard& board = site.problem.boards[index];
    rows.push_back({board, board_name(site, board.draw.parent), site.boards[index],
                    site.plan.boards_after[index]});
  }
  return rows;
}

void describe_balance(json::Object& out, const NamedBalance& named) {
  const power::Balance& balance = named.balance;
  out.name("Balance");
  out.field("stranded_watts", balance.stranded_watts);
  out.field("stranded_ratio",
            balance.stranded_watts / (balance.limit_watts / power::kPlannedShareOfLimit),
            "Of the boards' limits");
  out.field("gpu_raise_watts", balance.gpu_raise_watts, kAboutGpuRaise);
  out.field("tightest_board", named.tightest_board);
}

void describe_move(json::Object& out, const MoveRow& row) {
  out.name("Move");
  out.field("rack", row.rack.name);
  out.field("from", row.from);
  out.field("to", row.to);
  out.field("watts", row.rack.watts);
  out.field("step", row.move.step, "Moves that share a step depend on one another");
  out.field("before", row.before, describe_balance);
  out.field("after", row.after, describe_balance);
}

void describe_draw(json::Object& out, const power::Draw& draw) {
  out.field("load_watts", draw.load_watts);
  out.field("gpu_raise_watts", power::balance({&draw, 1}).gpu_raise_watts, kAboutGpuRaise);
}

void describe_planned_board(json::Object& out, const BoardRow& row) {
  out.name("PlannedBoard");
  out.field("board", row.board.name);
  out.field("parent", row.parent, kAboutParentBoard);
  out.field("limit_watts", row.details.limit_watts);
  out.field("planned_limit_watts", row.board.draw.limit_watts,
            "The 95% of the limit that a plan may use");
  out.field("gpus", row.board.draw.gpus);
  out.field("load", row.details.basis, "What its load was taken from");
  out.field("new_racks", row.details.new_racks, "How many of the added racks it takes");
  out.field("before", row.board.draw, describe_draw);
  out.field("after", row.after, describe_draw);
}

void describe_what_if(json::Object& out, const PlanAnswer& answer) {
  out.field("raise_watts", answer.request.raise_watts);
  out.field("new_racks", answer.request.new_racks);
  out.field("fits_before", answer.site.fits_before.value_or(false), "Without the moves");
  out.field("fits_after", answer.site.fits_after.value_or(false), "With the moves");
}

void describe_plan(json::Object& out, const PlanAnswer& answer) {
  const SitePlan& site = answer.site;
  out.name("PowerPlan");
  out.field("cluster", answer.cluster);
  out.field("moves", move_rows(site), describe_move);
  out.field("before", named(site.plan.before, site), describe_balance);
  out.field("after", named(site.plan.after, site), describe_balance);
  out.field("bound", named(site.plan.bound, site), describe_balance,
            "What splitting racks would reach");
  out.field("optimal", site.plan.is_optimal, "Whether every better plan was ruled out");
  out.field("what_if", site.fits_before ? &answer : nullptr, describe_what_if);
  out.field("boards", board_rows(site), describe_planned_board);
  out.field("caps", answer.caps, describe_caps,
            "After the moves. Null unless the boards' GPUs and their hardware are known");
  out.field("notes", site.notes, "Sentences for people");
}

std::string before_and_after(const Json& object, const char* key) {
  const std::string before = watts(number_in(object.at("before").at(key)));
  const std::string after = watts(number_in(object.at("after").at(key)));
  return before == after ? after : before + " → " + after;
}

std::string plan_headline(const Json& plan) {
  const auto stranded = [&](const char* when) {
    return plan.at(when).at("stranded_watts").get<double>();
  };
  const std::string cluster = printable(text(plan.at("cluster")));
  if (plan.at("moves").empty()) {
    return fmt::format("No move is worth making in {}.\n", cluster);
  }
  const auto moves = std::ssize(plan.at("moves"));
  return fmt::format(
      "{} {} {} in {}, of at most {}. {}\n", count_of(moves, "move"), moves == 1 ? "frees" : "free",
      watts(stranded("before") - stranded("after")), cluster,
      watts(stranded("before") - stranded("bound")),
      plan.at("optimal").get<bool>() ? "No plan does better." : "A better plan may exist.");
}

std::string what_if_sentence(const Json& what_if) {
  std::vector<std::string> changes;
  if (const std::int64_t racks = what_if.at("new_racks"); racks > 0) {
    changes.push_back(count_of(racks, "new rack"));
  }
  if (const auto raise = number_in(what_if.at("raise_watts"))) {
    changes.push_back(watts(raise) + " more for every GPU");
  }
  const char* verdict = what_if.at("fits_after").get<bool>()
                            ? "There is room, but only after the moves,"
                            : "There is no room, even after the moves,";
  return fmt::format("{} for {}.\n",
                     what_if.at("fits_before").get<bool>() ? "There is room already" : verdict,
                     fmt::join(changes, " and "));
}

std::string moves_table(const Json& moves) {
  Table table("rlllrrr", {"step", "rack", "from", "to", "draws", "stranded", "GPU raise"});
  for (const Json& move : moves) {
    table.add({move.at("step").dump(), text(move.at("rack")), text(move.at("from")),
               text(move.at("to")), watts(number_in(move.at("watts"))),
               before_and_after(move, "stranded_watts"),
               before_and_after(move, "gpu_raise_watts")});
  }
  const bool shares_steps = moves.back().at("step") != moves.size();
  return "Moves\n" + table.to_string() +
         (shares_steps ? "  Switch off every rack of a step before switching any of them on.\n"
                       : "");
}

std::string planned_boards_table(const Json& boards) {
  Table table("lrrlrl", {"board", "limit", "load", "by", "GPU raise", ""});
  for (const Json& board : boards) {
    const std::int64_t added = board.at("new_racks");
    table.add({text(board.at("board")), watts(number_in(board.at("limit_watts"))),
               before_and_after(board, "load_watts"), text(board.at("load")),
               before_and_after(board, "gpu_raise_watts"),
               added > 0 ? "takes " + count_of(added, "new rack") : ""});
  }
  return fmt::format("Switchboards, each planned up to {} of its limit\n",
                     percent(power::kPlannedShareOfLimit)) +
         table.to_string();
}

std::string plan_page(const Json& plan) {
  const std::array<std::pair<std::string, const Json*>, 3> rows{
      {{"before", &plan.at("before")},
       {"after", &plan.at("after")},
       {"if racks could be split", &plan.at("bound")}}};
  std::string page = plan.at("what_if").is_null() ? "" : what_if_sentence(plan.at("what_if"));
  page += plan_headline(plan) + '\n' + stranded_table(rows);
  if (!plan.at("moves").empty()) {
    page += '\n' + moves_table(plan.at("moves"));
  }
  page += '\n' + planned_boards_table(plan.at("boards"));
  if (!plan.at("caps").is_null()) {
    page += '\n' + caps_section(plan.at("caps"));
  }
  return page + note_lines(plan.at("notes"));
}

}  // namespace

Question power_plan_question() {
  return {
      .name = "plan_power",
      .path = "/v1/plan/power",
      .command = "plan power",
      .summary =
          "Find the fewest service-rack moves that free the most power, and the best power caps",
      .parameters = {kPlannedCluster, kPowerFrom, kPowerTo, kLoadBasis, kMaxMoves, kMinGain, kPin,
                     kRaise, kAddRacks, kRackWatts, kRackGpus, kNewRacksBoard},
      .answer = {answer_plan, describe_plan},
      .tables = [](std::string_view answer) { return read_document(answer, plan_page); },
      .needs_events = false};
}

}  // namespace fleetpulse::answers
