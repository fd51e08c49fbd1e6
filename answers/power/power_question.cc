#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "answers/cells.h"
#include "answers/power/descriptions.h"
#include "answers/power/questions.h"
#include "answers/power/stranding.h"
#include "answers/windows.h"

namespace fleetpulse::answers {
namespace {

constexpr http::Integer kHistoryStep{"step_s",
                                     "Between points of the history, in whole minutes",
                                     {60, 366 * kDay / std::chrono::seconds{1}},
                                     {},
                                     "SECONDS"};
constexpr http::Integer kTransients{
    "transients", "How many to list for the cluster, and for boards", {0, 100}, 10};
constexpr http::Text kTransientsBoard{"board", "NAME", "List only this board's transients"};

/// One cluster's part of the answer.
struct PowerView {
  std::string cluster;
  TimeRange range;
  power::Stranding over_range;
  power::Stranding now;
  std::array<power::Stranding, kWindows.size()> windows;
};

struct PowerAnswer {
  std::optional<Time> as_of;
  std::vector<PowerView> clusters;
};

power::ProfileOptions profile_options(const http::Parameters& given) {
  power::ProfileOptions options{.board = kTransientsBoard(given)};
  if (const auto seconds = kHistoryStep(given)) {
    options.step = std::chrono::ceil<std::chrono::minutes>(std::chrono::seconds{*seconds});
  }
  options.transients = static_cast<std::size_t>(*kTransients(given));
  return options;
}

PowerView view_of(const Asking& asking, const std::string& cluster,
                  const power::ProfileOptions& options) {
  const state::Snapshot& snapshot = asking.snapshot;
  const TimeRange range = power_range(asking, cluster);
  PowerView view{.cluster = cluster,
                 .range = range,
                 .over_range = power_in_detail(snapshot, cluster, range, options),
                 .now = power_now(snapshot, cluster)};
  const Time hour = floor_to(snapshot.now, kHour);
  std::ranges::transform(kWindows, view.windows.begin(), [&](const Window& window) {
    return power_over(snapshot, cluster, {hour - window.length, hour + kHour}, view.now.hierarchy);
  });
  return view;
}

void require_board(const std::string& board, std::span<const PowerView> clusters) {
  std::vector<std::string_view> known;
  for (const PowerView& view : clusters) {
    for (const power::BoardLoad& each : view.over_range.boards) {
      known.emplace_back(each.board);
    }
  }
  if (std::ranges::count(known, board) == 0) {
    throw http::Problem(
        http::kNotFound,
        "no board '" + board + "' has readings in this range" + http::suggestion(board, known),
        "board");
  }
}

PowerAnswer answer_power(const Asking& asking) {
  const std::optional<std::string> wanted = known_cluster(asking);
  const power::ProfileOptions options = profile_options(asking.parameters);
  PowerAnswer answer{json::known_if(asking.snapshot.now != Time{}, asking.snapshot.now)};
  for (const auto& [name, cluster] : asking.snapshot.clusters) {
    if (wanted.value_or(name) == name && cluster.info.last_event[Feed::kPower]) {
      answer.clusters.push_back(view_of(asking, name, options));
    }
  }
  if (options.board) {
    require_board(*options.board, answer.clusters);
  }
  return answer;
}

void describe_stranding(json::Object& out, const power::Stranding& power) {
  out.name("Stranding");
  describe_stranded_power(out, power);
}

void describe_power_view(json::Object& out, const PowerView& view) {
  out.name("PowerView");
  out.field("cluster", view.cluster);
  out.field("from", view.range.from);
  out.field("to", view.range.to);
  out.field("now", view.now, describe_stranding, "With each board at its latest reading");
  out.object("windows", [&](json::Object& windows) {
    for (std::size_t index = 0; index < kWindows.size(); ++index) {
      windows.field(kWindows[index].name, view.windows[index], describe_stranding);
    }
  });
  describe_profiled_power(out, view.over_range);
}

void describe_power(json::Object& out, const PowerAnswer& answer) {
  describe_as_of(out, answer.as_of);
  out.field("clusters", answer.clusters, describe_power_view);
}

std::string power_page(const Json& document) {
  constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();
  std::vector<std::string> sections;
  for (const Json& power : document.at("clusters")) {
    const std::string range = printable(
        fmt::format("{} to {} UTC", minute_of(power.at("from")), minute_of(power.at("to"))));
    sections.push_back(power.at("boards").empty()
                           ? fmt::format("No readings in {} from {}.\n",
                                         printable(text(power.at("cluster"))), range)
                           : range + "\n\n" + power_section(power, kAll, kAll));
  }
  return sections.empty() ? "No power readings are known.\n"
                          : fmt::to_string(fmt::join(sections, "\n"));
}

}  // namespace

Question power_question() {
  return {.name = "get_power",
          .path = "/v1/power",
          .command = "power",
          .summary = "Show switchboards, stranded power, and swings and ramps",
          .parameters = {kOnlyCluster, kPowerFrom, kPowerTo, kHistoryStep, kTransients,
                         kTransientsBoard},
          .answer = {answer_power, describe_power},
          .tables = [](std::string_view text) { return read_document(text, power_page); },
          .csv_table = "clusters.boards"};
}

}  // namespace fleetpulse::answers
