#include "daemon/metrics/subjects.h"

namespace fleetpulse::metrics {
namespace {

constexpr Metric kStranded{"stranded_power_watts",
                           "Headroom left unusable once the tightest switchboard is full."};
constexpr Metric kStrandedRatio{"stranded_power_ratio",
                                "Stranded power as a share of the switchboards' limits."};
constexpr Metric kBoardPower{"switchboard_power_watts", "The switchboard's latest reading."};
constexpr Metric kBoardLimit{"switchboard_limit_watts", "The switchboard's limit."};
constexpr Metric kBoardLastReading{"switchboard_last_reading_timestamp_seconds",
                                   "Event time of the switchboard's latest reading."};

void add_stranding(const Labels& labels, const power::Stranding& power, Families& families) {
  families.add(kStranded, labels, power.stranded_watts);
  families.add(kStrandedRatio, labels, power.stranded_ratio);
}

}  // namespace

void add_power(const Cluster& cluster, Families& families) {
  for (std::size_t index = 0; index < query::kWindows.size(); ++index) {
    add_stranding(cluster.labels.with("window", query::kWindows[index].name),
                  cluster.figures.windows[index].power, families);
  }
  add_stranding(cluster.labels.with("window", "now"), cluster.figures.power_now, families);
  for (const power::BoardLoad& board : cluster.figures.power_now.boards) {
    const Labels labels = cluster.labels.with("board", board.board);
    families.add(kBoardPower, labels, board.last_watts);
    families.add(kBoardLimit, labels, board.limit_watts);
    families.add_time(kBoardLastReading, labels, board.last_reading);
  }
}

}  // namespace fleetpulse::metrics
