#pragma once

// The fields, notes and tables that this folder's questions have in common.

#include <cstddef>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "answers/cells.h"
#include "answers/question.h"
#include "models/share/team_report.h"

namespace fleetpulse::answers {

Question share_question();
Question queue_question();
Question replay_question();

/// A team's path and figures.
using TeamRow = std::pair<const std::string, share::TeamFigures>;

inline std::optional<double> mean_or_null(const std::vector<double>& values) {
  return share::ratio(std::reduce(values.begin(), values.end()),
                      static_cast<double>(values.size()));
}

/// Names what a team asked for, was owed and received, and how long its jobs waited.
void describe_team_balance(json::Object& out, const share::TeamFigures& team);

/// Adds a note if `teams` is not 0. See BudgetTree::teams_left_out.
void note_teams_left_out(std::size_t teams, std::vector<std::string>& notes);

/// Adds a note if a list of `items` holds only `shown` of `all`. `which` says how they were chosen.
void note_truncation(std::size_t shown, std::size_t all, std::string_view items,
                     std::string_view which, std::vector<std::string>& notes);

/// The cells for the fields of `describe_team_balance`, after the team's name.
std::vector<std::string> balance_cells(const Json& team);

/// A row for each kind of job in a team's `waits`. Empty if no job waited.
std::string waits_table(const Json& waits);

/// A JSON array of strings, with commas between.
std::string comma_separated(const Json& names);

}  // namespace fleetpulse::answers
