#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "answers/cells.h"
#include "answers/power/descriptions.h"

namespace fleetpulse::answers {
namespace {

/// Absent if the value is null or the key is missing, as those of a profile may be.
std::optional<double> figure_in(const Json& object, const char* key) {
  return object.contains(key) ? number_in(object.at(key)) : std::nullopt;
}

std::optional<double> fullness(const Json& board) {
  const auto limit = figure_in(board, "limit_watts");
  return limit ? std::optional(board.at("load_watts").get<double>() / *limit) : std::nullopt;
}

std::string time_spent(const Json& board, const char* key) {
  const auto seconds = figure_in(board, key);
  return seconds > 0 ? hours(*seconds / to_seconds(kHour)) : std::string(kUnknown);
}

std::string remark_on(const Json& board, const Json& power) {
  std::vector<std::string> remarks;
  if (const Json parent = board.value("parent", Json()); !parent.is_null()) {
    remarks.push_back("part of " + text(parent) +
                      (board.at("parent_inferred").get<bool>() ? " by its readings" : ""));
  } else if (!fullness(board)) {
    remarks.emplace_back("no limit, so left out");
  }
  if (board.value("reads_zero", false)) {
    remarks.emplace_back("reads 0 W; check its meter");
  } else if (fullness(board) > 1) {
    remarks.emplace_back("overloaded");
  } else if (board.at("board") == power.at("tightest_board")) {
    remarks.emplace_back("tightest");
  }
  return fmt::to_string(fmt::join(remarks, ", "));
}

std::string boards_table(const Json& power, std::size_t most) {
  std::vector<const Json*> boards;
  for (const Json& board : power.at("boards")) {
    boards.push_back(&board);
  }
  std::ranges::stable_sort(boards, {}, [](const Json* at) { return -fullness(*at).value_or(0); });
  const bool has_minutes = power.contains("p99");
  const auto row = [&](std::vector<std::string> cells, std::vector<std::string> by_minute,
                       std::string remark) {
    if (has_minutes) {
      std::ranges::move(by_minute, std::back_inserter(cells));
    }
    cells.push_back(std::move(remark));
    return cells;
  };
  Table table(
      has_minutes ? "lrrrrrrrrrrrl" : "lrrrrrrrrl",
      row({"board", "last", "peak", "limit", "full", "headroom", "GPUs", "max swing", "kWh"},
          {"P99", "tightest", "over limit"}, ""));
  for (const Json* const each : std::span(boards).first(std::min(boards.size(), most))) {
    const Json& board = *each;
    table.add(row({text(board.at("board")), watts(figure_in(board, "last_watts")),
                   watts(figure_in(board, "load_watts")), watts(figure_in(board, "limit_watts")),
                   percent(fullness(board)), watts(figure_in(board, "headroom_watts")),
                   number(figure_in(board, "gpus")), percent(figure_in(board, "max_swing_ratio")),
                   number(figure_in(board, "energy_kwh"))},
                  {watts(figure_in(board, "p99_watts")), time_spent(board, "tightest_s"),
                   time_spent(board, "overloaded_s")},
                  remark_on(board, power)));
  }
  return table.to_string() +
         (boards.size() > most
              ? fmt::format("  and {} more, which `fleetpulse power` lists\n", boards.size() - most)
              : "");
}

std::string raise_sentence(const Json& power) {
  const auto raise = figure_in(power, "gpu_raise_watts");
  if (!raise) {
    return "";
  }
  return fmt::format(fmt::runtime(*raise < 0 ? "  Every GPU must draw {} less to relieve {}\n"
                                             : "  Every GPU can draw {} more before {} is full\n"),
                     watts(std::abs(*raise)), printable(text(power.at("tightest_board"))));
}

/// "big-1 checkpoint, big-2 start", or else how many jobs ran.
std::string coincidences(const Json& transient) {
  constexpr std::size_t kMostNamed = 2;
  if (transient.at("jobs").is_null()) {
    return "not known without the board's nodes";
  }
  std::vector<std::string> named;
  for (const Json& job : transient.at("jobs")) {
    const std::vector<std::string> coincided = job.at("coincided");
    if (!coincided.empty() && named.size() < kMostNamed) {
      named.push_back(fmt::format("{} {}", text(job.at("job")), fmt::join(coincided, "+")));
    }
  }
  return named.empty()
             ? "nothing, among " + count_of(transient.at("job_count").get<std::int64_t>(), "job")
             : fmt::to_string(fmt::join(named, ", "));
}

std::string transients_table(const Json& power, std::size_t most_of_each) {
  if (!power.contains("transients") || power.at("transients").empty()) {
    return "";
  }
  Table table("llrrl", {"board", "minute, UTC", "swing", "ramp a minute", "coincided with"});
  std::size_t of_cluster = 0;
  std::size_t of_boards = 0;
  for (const Json& transient : power.at("transients")) {
    const Json& board = transient.at("board");
    if (++(board.is_null() ? of_cluster : of_boards) <= most_of_each) {
      table.add({board.is_null() ? "(all)" : board.get<std::string>(),
                 minute_of(transient.at("time")), watts(figure_in(transient, "swing_watts")),
                 watts(figure_in(transient, "ramp_watts_per_minute")), coincidences(transient)});
    }
  }
  return "\nLargest swings and ramps\n" + table.to_string();
}

}  // namespace

std::string stranded_table(std::span<const std::pair<std::string, const Json*>> rows) {
  const auto whole = [](const Json& power, const char* key) {
    const auto count = figure_in(power, key);
    return count ? number(std::floor(*count)) : "";
  };
  const auto heading = [&](const char* key, const char* title) {
    return figure_in(*rows.front().second, key) ? title : "";
  };
  Table table("lrrrlrr",
              {"", "stranded", "of limits", "GPU raise", "tightest",
               heading("stranded_gpus", "as GPUs"), heading("stranded_racks", "as racks")});
  for (const auto& [name, power] : rows) {
    const Json& tightest = power->at("tightest_board");
    table.add({name, watts(figure_in(*power, "stranded_watts")),
               percent(figure_in(*power, "stranded_ratio")),
               watts(figure_in(*power, "gpu_raise_watts")),
               tightest.is_null() ? "" : tightest.get<std::string>(),
               whole(*power, "stranded_gpus"), whole(*power, "stranded_racks")});
  }
  return table.to_string();
}

std::string power_headline(const Json& power) {
  const std::string cluster = power.at("cluster");
  if (!figure_in(power, "stranded_watts")) {
    return fmt::format("not known in {}, since no board has both a limit and a load", cluster);
  }
  return fmt::format("{} in {} ({} of {})", watts(figure_in(power, "stranded_watts")), cluster,
                     percent(figure_in(power, "stranded_ratio")),
                     watts(figure_in(power, "limit_watts")));
}

std::string power_section(const Json& power, std::size_t max_boards, std::size_t max_transients) {
  std::string section =
      fmt::format("Switchboards in {}\n{}{}", printable(text(power.at("cluster"))),
                  boards_table(power, max_boards), raise_sentence(power));
  if (const auto kwh = figure_in(power, "energy_kwh")) {
    section += fmt::format("  They drew {} kWh while they were read\n", number(kwh));
  }
  if (figure_in(power, "stranded_watts")) {
    std::vector<std::pair<std::string, const Json*>> rows{{"at peak load", &power}};
    if (power.contains("p99")) {
      rows.emplace_back("at P99 load", &power.at("p99"));
    }
    if (power.contains("now")) {
      rows.emplace_back("now", &power.at("now"));
    }
    section += '\n' + stranded_table(rows);
  }
  return section + transients_table(power, max_transients);
}

}  // namespace fleetpulse::answers
