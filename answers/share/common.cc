#include "answers/share/common.h"

#include <fmt/format.h>

#include <algorithm>

#include "answers/share/descriptions.h"

namespace fleetpulse::answers {
namespace {

void describe_waits_by_kind(json::Object& out, const share::TeamFigures& team) {
  const auto unless_empty = [&](std::string_view key, const std::vector<double>& waits_s) {
    out.field_if_present(key, waits_s.empty() ? nullptr : &waits_s, describe_waits);
  };
  std::vector<double> all_s;
  for (const share::Kind kind : all_values<share::Kind>()) {
    all_s.insert(all_s.end(), team.waits_s[kind].begin(), team.waits_s[kind].end());
  }
  out.field("all", all_s, describe_waits);
  for (const share::Kind kind : all_values<share::Kind>()) {
    unless_empty(name_of(kind), team.waits_s[kind]);
  }
  unless_empty("never_started", team.unstarted_waits_s);
}

/// The last part of a team's path, indented by its depth.
std::string tree_cell(const Json& team) {
  const std::string path = text(team.at("team"));
  const auto depth = static_cast<std::size_t>(std::ranges::count(path, '/'));
  return std::string(2 * depth, ' ') + path.substr(path.rfind('/') + 1);
}

}  // namespace

void describe_team_balance(json::Object& out, const share::TeamFigures& team) {
  out.field("asked_gpu_hours", team.balance.asked, "Running or waiting");
  out.field("owed_gpu_hours", team.balance.owed, "Its fair share, up to what it asked for");
  out.field("received_gpu_hours", team.balance.received);
  out.field("received_ratio", team.received_ratio(), "Received over owed");
  out.field("delivered_ratio", team.delivered_ratio(),
            "The part of what was owed that reached those owed it");
  out.field("waits", team, describe_waits_by_kind,
            "`all` and the kinds are of the jobs that started");
}

void note_teams_left_out(std::size_t teams, std::vector<std::string>& notes) {
  if (teams > 0) {
    notes.push_back(
        fmt::format("without budgets only a cluster's {} largest teams have a place of their own, "
                    "so {} smaller "
                    "ones count under {}",
                    share::kMaxUnbudgetedTeams, teams, share::kDefaultTeam));
  }
}

void note_truncation(std::size_t shown, std::size_t all, std::string_view items,
                     std::string_view which, std::vector<std::string>& notes) {
  if (shown < all) {
    notes.push_back(fmt::format("of {} {}, the {} {} are listed: raise limit for more", all, items,
                                shown, which));
  }
}

std::vector<std::string> balance_cells(const Json& team) {
  return {team.contains("team") ? tree_cell(team) : "all",
          number_at(team, "/asked_gpu_hours"),
          number_at(team, "/owed_gpu_hours"),
          number_at(team, "/received_gpu_hours"),
          percent(figure(team, "/received_ratio")),
          duration_at(team, "/waits/all/p50_s"),
          duration_at(team, "/waits/all/p90_s")};
}

std::string waits_table(const Json& waits) {
  Table table{"lrrrrr", {"kind", "jobs", "mean", "P50", "P90", "longest"}};
  for (const auto& entry : waits.items()) {
    const Json& each = entry.value();
    table.add({entry.key(), number_at(each, "/jobs"), duration_at(each, "/mean_s"),
               duration_at(each, "/p50_s"), duration_at(each, "/p90_s"),
               duration_at(each, "/max_s")});
  }
  return count(waits, "/all/jobs") == 0 && !waits.contains("never_started")
             ? ""
             : "Queue waits\n" + table.to_string();
}

std::string comma_separated(const Json& names) {
  return fmt::format("{}", fmt::join(names.get<std::vector<std::string>>(), ", "));
}

}  // namespace fleetpulse::answers
