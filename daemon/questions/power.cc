#include "daemon/query/power.h"

#include <algorithm>

#include "daemon/questions/power_parameters.h"
#include "daemon/render/power.h"

namespace fleetpulse::questions {
namespace {

constexpr Duration kUsualRange = 30 * kDay;
constexpr std::int64_t kMaxTransients = 100;

constexpr Parameter kStep{"step_s", "SECONDS", "Between points of the history, in whole minutes"};
constexpr Parameter kTransients{"transients", "N",
                                "How many to list for the cluster, and for boards (default 10)"};
constexpr Parameter kBoard{"board", "NAME", "List only this board's transients"};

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

render::PowerView view_of(const Asking& asking, const std::string& cluster,
                          const power::ProfileOptions& options) {
  const pipeline::Snapshot& snapshot = asking.snapshot;
  const TimeRange range = power_range(asking, cluster);
  render::PowerView view{
      .range = range,
      .over_range = {cluster, query::power_in_detail(snapshot, cluster, range, options)},
      .now = query::power_now(snapshot, cluster)};
  const Time hour = floor_to(snapshot.now, kHour);
  std::ranges::transform(query::kWindows, view.windows.begin(), [&](const query::Window& window) {
    return query::power_over(snapshot, cluster, {hour - window.length, hour + kHour},
                             view.now.hierarchy);
  });
  return view;
}

void require_board(const std::string& board, std::span<const render::PowerView> clusters) {
  std::vector<std::string_view> known;
  for (const render::PowerView& view : clusters) {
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
  std::vector<render::PowerView> clusters;
  for (const auto& [name, cluster] : asking.snapshot.clusters) {
    if (wanted.value_or(name) == name && cluster.info.last_event[Feed::kPower]) {
      clusters.push_back(view_of(asking, name, options));
    }
  }
  if (options.board) {
    require_board(*options.board, clusters);
  }
  return render::power_json(
      asking.snapshot.now == Time{} ? std::nullopt : std::optional(asking.snapshot.now), clusters);
}

}  // namespace

TimeRange power_range(const Asking& asking, const std::string& cluster) {
  const auto [from, to] = bounds(asking.parameters, asking.config.site.time_zone);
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
  return {{.path = "/v1/power",
           .command = "power",
           .summary = "Show switchboards, stranded power, and swings and ramps",
           .parameters = {kCluster, kPowerFrom, kPowerTo, kStep, kTransients, kBoard},
           .answer = answer_power,
           .tables = render::power_tables},
          power_plan_question()};
}

}  // namespace fleetpulse::questions
