#include "answers/power/hierarchy.h"

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "models/power/sums.h"
#include "models/power/topology.h"
#include "state/tables/power_history.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

/// Minutes find a new meter's parent soon. Hours find it through a quiet night, and for meters that
/// are seldom read.
constexpr Duration kComparedByMinute = 2 * kHour;
constexpr Duration kComparedByHour = 7 * kDay;

/// Each board's last reading of each hour. Empty if there are too many boards to compare.
std::vector<power::Meter> hourly_readings(const state::View& view, std::string_view cluster,
                                          TimeRange range) {
  std::map<std::string, std::vector<PowerReading>, std::less<>> boards;
  state::kBoardHours.scan(view, state::kBoardHours.during(cluster, range),
                          [&](Time, state::Name board, const power::BoardSummary& hour) {
                            boards[std::string{board}].push_back(hour.last);
                            return boards.size() <= power::kMaxMetersCompared;
                          });
  std::vector<power::Meter> meters;
  if (boards.size() <= power::kMaxMetersCompared) {
    for (auto& [board, readings] : boards) {
      meters.push_back({board, std::move(readings)});
    }
  }
  return meters;
}

}  // namespace

std::shared_ptr<const power::Hierarchy> power_hierarchy(const state::Snapshot& snapshot,
                                                        std::string_view cluster, Time newest) {
  auto hierarchy = std::make_shared<power::Hierarchy>(
      power::configured_hierarchy(power::cluster_spec(*snapshot.site, cluster)));
  state::kBoardParents.scan(snapshot.store, state::kBoardParents.under(cluster),
                            [&](state::Name board, const state::StatedParent& stated) {
                              hierarchy->add(std::string{board}, {stated.second});
                            });
  const Time end = newest + Duration{1};
  std::vector meters = hourly_readings(snapshot.store, cluster, {end - kComparedByHour, end});
  if (meters.size() > 2) {
    power::infer_parents(meters, kHour, *hierarchy);
    for (power::Meter& meter : meters) {
      meter.readings = state::power_readings(snapshot.store, cluster, meter.board,
                                             {end - kComparedByMinute, end});
    }
    power::infer_parents(meters, kMinute, *hierarchy);
  }
  return hierarchy;
}

}  // namespace fleetpulse::answers
