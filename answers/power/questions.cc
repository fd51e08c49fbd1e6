#include "answers/power/stranding.h"

#include <algorithm>

#include "answers/power/documents.h"
#include "answers/power/power_parameters.h"

namespace fleetpulse::answers {
namespace {

constexpr Duration kUsualRange = 30 * kDay;
constexpr std::int64_t kMaxTransients = 100;

constexpr http::Parameter kStep{"step_s", "SECONDS",
                                "Between points of the history, in whole minutes"};
constexpr http::Parameter kTransients{
    "transients", "N", "How many to list for the cluster, and for boards (default 10)"};
constexpr http::Parameter kBoard{"board", "NAME", "List only this board's transients"};

power::ProfileOptions profile_options(const http::Parameters& parameters) {
  power::ProfileOptions options{.board = parameters.text("board")};
  if (const auto seconds = parameters.integer("step_s", 60, 366 * kDay / std::chrono::seconds{1})) {
    options.step = std::chrono::ceil<std::chrono::minutes>(std::chrono::seconds{*seconds});
  }
  if (const auto count = parameters.integer("transients", 0, kMaxTransients)) {
    options.transients = static_cast<std::size_t>(*count);
  }
  return options;
}

PowerView view_of(const Asking& asking, const std::string& cluster,
                  const power::ProfileOptions& options) {
  const state::Snapshot& snapshot = asking.snapshot;
  const TimeRange range = power_range(asking, cluster);
  PowerView view{.range = range,
                 .over_range = {cluster, power_in_detail(snapshot, cluster, range, options)},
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
    for (const power::BoardLoad& each : view.over_range.power.boards) {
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

std::string answer_power(const Asking& asking) {
  const std::optional<std::string> wanted = known_cluster(asking);
  const power::ProfileOptions options = profile_options(asking.parameters);
  std::vector<PowerView> clusters;
  for (const auto& [name, cluster] : asking.snapshot.clusters) {
    if (wanted.value_or(name) == name && cluster.info.last_event[Feed::kPower]) {
      clusters.push_back(view_of(asking, name, options));
    }
  }
  if (options.board) {
    require_board(*options.board, clusters);
  }
  return power_json(
      asking.snapshot.now == Time{} ? std::nullopt : std::optional(asking.snapshot.now), clusters);
}

}  // namespace

TimeRange power_range(const Asking& asking, const std::string& cluster) {
  const auto [from, to] = bounds(asking);
  Time last = asking.snapshot.now;
  if (const auto known = asking.snapshot.clusters.find(cluster);
      known != asking.snapshot.clusters.end()) {
    last = known->second.info.last_event[Feed::kPower].value_or(last);
  }
  const Time end = to.value_or(floor_to(last, kHour) + kHour);
  const Time start = from.value_or(end - kUsualRange);
  return {start, std::max(start, end)};
}

std::vector<Question> about_power() {
  return {{.name = "get_power",
           .path = "/v1/power",
           .command = "power",
           .summary = "Show switchboards, stranded power, and swings and ramps",
           .parameters = {kCluster, kPowerFrom, kPowerTo, kStep, kTransients, kBoard},
           .answer = answer_power,
           .tables = power_tables},
          power_plan_question()};
}

}  // namespace fleetpulse::answers
