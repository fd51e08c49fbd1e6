#include "answers/power/plan_document.h"

#include <fmt/format.h>

#include <array>
#include <ranges>

#include "answers/power/power_report.h"
#include "answers/text.h"

namespace fleetpulse::answers {
namespace {

using power::SitePlan;

Json balance_of(const power::Balance& balance, const SitePlan& site) {
  return {{"stranded_watts", balance.stranded_watts},
          {"stranded_ratio",
           balance.stranded_watts / (balance.limit_watts / power::kPlannedShareOfLimit)},
          {"gpu_raise_watts", or_null(balance.gpu_raise_watts)},
          {"tightest_board",
           balance.tightest ? Json(site.problem.boards[*balance.tightest].name) : Json()}};
}

Json moves_of(const SitePlan& site) {
  const power::Move* previous = nullptr;
  power::Balance before = site.plan.before;
  return array_of(site.plan.moves, [&](const power::Move& move) {
    if (previous != nullptr && previous->step != move.step) {
      before = previous->after;
    }
    previous = &move;
    const power::MovableRack& rack = site.problem.racks[move.rack];
    return Json{{"rack", rack.name},
                {"from", site.problem.boards[rack.board].name},
                {"to", site.problem.boards[move.to].name},
                {"watts", rack.watts},
                {"step", move.step},
                {"before", balance_of(before, site)},
                {"after", balance_of(move.after, site)}};
  });
}

Json boards_of(const SitePlan& site) {
  return array_of(std::views::iota(std::size_t{0}, site.boards.size()), [&](std::size_t index) {
    const power::PlanBoard& board = site.problem.boards[index];
    const auto state = [](const power::Draw& draw) {
      return Json{{"load_watts", draw.load_watts},
                  {"gpu_raise_watts", or_null(power::balance({&draw, 1}).gpu_raise_watts)}};
    };
    return Json{
        {"board", board.name},
        {"parent", board.draw.parent ? Json(site.problem.boards[*board.draw.parent].name) : Json()},
        {"limit_watts", site.boards[index].limit_watts},
        {"planned_limit_watts", board.draw.limit_watts},
        {"gpus", or_null(board.draw.gpus)},
        {"load", name_of(site.boards[index].basis)},
        {"new_racks", site.boards[index].new_racks},
        {"before", state(board.draw)},
        {"after", state(site.plan.boards_after[index])}};
  });
}

std::string change(const Json& object, const char* key) {
  const std::string before = watts(number_in(object.at("before").at(key)));
  const std::string after = watts(number_in(object.at("after").at(key)));
  return before == after ? after : before + " → " + after;
}

std::string headline(const Json& plan) {
  const auto stranded = [&](const char* when) {
    return plan.at(when).at("stranded_watts").get<double>();
  };
  const std::string cluster = printable(plan.at("cluster").get<std::string>());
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
    table.add({move.at("step").dump(), move.at("rack").get<std::string>(),
               move.at("from").get<std::string>(), move.at("to").get<std::string>(),
               watts(number_in(move.at("watts"))), change(move, "stranded_watts"),
               change(move, "gpu_raise_watts")});
  }
  const bool shares_steps = moves.back().at("step") != moves.size();
  return "Moves\n" + table.to_string() +
         (shares_steps ? "  Switch off every rack of a step before switching any of them on.\n"
                       : "");
}

std::string boards_table(const Json& boards) {
  Table table("lrrlrl", {"board", "limit", "load", "by", "GPU raise", ""});
  for (const Json& board : boards) {
    const std::int64_t added = board.at("new_racks");
    table.add({board.at("board").get<std::string>(), watts(number_in(board.at("limit_watts"))),
               change(board, "load_watts"), board.at("load").get<std::string>(),
               change(board, "gpu_raise_watts"),
               added > 0 ? "takes " + count_of(added, "new rack") : ""});
  }
  return fmt::format("Switchboards, each planned up to {} of its limit\n",
                     percent(power::kPlannedShareOfLimit)) +
         table.to_string();
}

std::string plan_tables_of(const Json& plan) {
  const std::array<std::pair<std::string, const Json*>, 3> rows{
      {{"before", &plan.at("before")},
       {"after", &plan.at("after")},
       {"if racks could be split", &plan.at("bound")}}};
  std::string text = plan.at("what_if").is_null() ? "" : what_if_sentence(plan.at("what_if"));
  text += headline(plan) + '\n' + stranded_table(rows);
  if (!plan.at("moves").empty()) {
    text += '\n' + moves_table(plan.at("moves"));
  }
  text += '\n' + boards_table(plan.at("boards"));
  for (const Json& note : plan.at("notes")) {
    text += fmt::format("Note: {}\n", printable(note.get<std::string>()));
  }
  return text;
}

}  // namespace

std::string power_plan_json(std::string_view cluster, const power::PlanRequest& request,
                            const SitePlan& site) {
  Json what_if;
  if (site.fits_before) {
    what_if = {{"raise_watts", or_null(request.raise_watts)},
               {"new_racks", request.new_racks},
               {"fits_before", or_null(site.fits_before)},
               {"fits_after", or_null(site.fits_after)}};
  }
  return to_line({{"cluster", cluster},
                  {"moves", moves_of(site)},
                  {"before", balance_of(site.plan.before, site)},
                  {"after", balance_of(site.plan.after, site)},
                  {"bound", balance_of(site.plan.bound, site)},
                  {"optimal", site.plan.is_optimal},
                  {"what_if", what_if},
                  {"boards", boards_of(site)},
                  {"notes", site.notes}});
}

std::string power_plan_tables(std::string_view power_plan_json) {
  return read_document(power_plan_json, plan_tables_of);
}

}  // namespace fleetpulse::answers
