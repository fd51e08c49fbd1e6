#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "daemon/render/power_report.h"
#include "daemon/render/text.h"

namespace fleetpulse::render {
namespace {

constexpr std::size_t kMaxBoards = 12;

std::optional<double> figure(const Json& object, const std::string& pointer) {
  return number_in(object.at(Json::json_pointer(pointer)));
}

std::string text(const Json& value) {
  return value.is_null() ? std::string(kUnknown) : value.get<std::string>();
}

std::optional<double> fullness(const Json& board) {
  const auto limit = figure(board, "/limit_watts");
  return limit ? std::optional(board.at("load_watts").get<double>() / *limit) : std::nullopt;
}

}  // namespace

std::string power_headline(const Json& power) {
  if (!figure(power, "/stranded_watts")) {
    return fmt::format("not known in {}, since no board has a limit", text(power.at("cluster")));
  }
  return fmt::format("{} in {} ({} of {})", watts(figure(power, "/stranded_watts")),
                     text(power.at("cluster")), percent(figure(power, "/stranded_ratio")),
                     watts(figure(power, "/limit_watts")));
}

std::string power_section(const Json& power) {
  std::vector<Json> boards = power.at("boards");
  std::ranges::sort(boards, {}, [](const Json& board) {
    return std::pair(-fullness(board).value_or(0), text(board.at("board")));
  });
  Table table("lrrrrrl", {"board", "peak", "limit", "full", "GPUs", "max swing", ""});
  for (const Json& board : std::span(boards).first(std::min(boards.size(), kMaxBoards))) {
    const bool is_tightest = board.at("board") == power.at("tightest_board");
    const char* const remark = fullness(board) ? "" : "no limit, so left out";
    table.add({text(board.at("board")), watts(figure(board, "/load_watts")),
               watts(figure(board, "/limit_watts")), percent(fullness(board)),
               number(figure(board, "/gpus")), percent(figure(board, "/max_swing_ratio")),
               is_tightest ? "tightest" : remark});
  }
  std::string section = fmt::format("Switchboards in {}\n{}", printable(text(power.at("cluster"))),
                                    table.to_string());
  if (boards.size() > kMaxBoards) {
    section += fmt::format("  and {} more, which --json lists\n", boards.size() - kMaxBoards);
  }
  if (const auto raise = figure(power, "/gpu_raise_watts")) {
    section +=
        fmt::format(fmt::runtime(*raise < 0 ? "  Every GPU must draw {} less to relieve {}\n"
                                            : "  Every GPU can draw {} more before {} is full\n"),
                    watts(std::abs(*raise)), printable(text(power.at("tightest_board"))));
  }
  return section;
}

}  // namespace fleetpulse::render
