#include <algorithm>

#include "answers/metrics/subjects.h"
#include "answers/power/stranding.h"
#include "models/power/topology.h"

namespace fleetpulse::metrics {
namespace {

constexpr Metric kStranded{"stranded_power_watts",
                           "Headroom left unusable once the tightest switchboard is full."};
constexpr Metric kStrandedRatio{"stranded_power_ratio",
                                "Stranded power as a share of the switchboards' limits."};
constexpr Metric kStrandedGpus{"stranded_power_gpus", "GPUs that the stranded power would run."};
constexpr Metric kGpuRaise{"gpu_power_raise_watts",
                           "How much more every GPU can draw before a switchboard is full."};

constexpr Metric kBoardPower{"switchboard_power_watts", "The switchboard's latest reading."};
constexpr Metric kBoardLimit{"switchboard_limit_watts", "The switchboard's limit, derated."};
constexpr Metric kBoardLastReading{"switchboard_last_reading_timestamp_seconds",
                                   "Event time of the switchboard's latest reading."};
constexpr Metric kBoardSilent{"switchboard_silent",
                              "1 if the switchboard has no recent reading, or never had one."};

/// How a load moved in the last five minutes, which a scrape of latest readings would miss.
struct RecentMetrics {
  Metric peak;
  Metric swing;
  Metric ramp;
};
constexpr RecentMetrics kBoardRecently{
    {"switchboard_peak_power_watts", "The switchboard's greatest reading in five minutes."},
    {"switchboard_swing_ratio", "The switchboard's greatest swing in five minutes."},
    {"switchboard_ramp_watts_per_second",
     "The switchboard's steepest rise or fall from minute to minute, in five minutes."}};
constexpr RecentMetrics kClusterRecently{
    {"cluster_peak_power_watts", "The greatest sum of the switchboards' loads in five minutes."},
    {"cluster_power_swing_ratio", "The greatest swing of that sum in five minutes, at most."},
    {"cluster_power_ramp_watts_per_second",
     "The steepest rise or fall of that sum from minute to minute, in five minutes."}};

void add_stranding(const Labels& labels, const power::Stranding& power, Families& families) {
  families.add(kStranded, labels, power.stranded_watts);
  families.add(kStrandedRatio, labels, power.stranded_ratio);
  families.add(kStrandedGpus, labels, power.stranded_gpus);
  families.add(kGpuRaise, labels, power.gpu_raise_watts);
}

void add_recent(const RecentMetrics& metrics, const Labels& labels, const power::LoadProfile& load,
                Families& families) {
  families.add(metrics.peak, labels, load.peak_watts);
  families.add(metrics.swing, labels, load.max_swing_ratio);
  if (const auto ramp = std::max(load.max_rise_watts_per_minute, load.max_fall_watts_per_minute)) {
    families.add(metrics.ramp, labels, *ramp / to_seconds(kMinute));
  }
}

void add_boards(const Cluster& cluster, Families& families) {
  const std::vector<power::BoardLoad>& boards = cluster.figures.power_now.boards;
  const power::Profile recent =
      answers::recent_power_profile(cluster.snapshot, cluster.name, cluster.figures.power_now);
  add_recent(kClusterRecently, cluster.labels, recent.total, families);
  for (std::size_t index = 0; index < boards.size(); ++index) {
    const power::BoardLoad& board = boards[index];
    const Labels labels = cluster.labels.with("board", board.board);
    families.add(kBoardPower, labels, board.last_watts);
    families.add(kBoardLimit, labels, board.limit_watts);
    families.add_time(kBoardLastReading, labels, board.last_reading);
    families.add(kBoardSilent, labels, board.silent ? 1 : 0);
    if (!board.silent) {
      add_recent(kBoardRecently, labels, recent.boards[index].load, families);
    }
  }
}

/// Marks configured boards that never had a reading as silent, so that they raise an alert too.
void add_boards_without_readings(const Cluster& cluster, Families& families) {
  const std::vector<power::BoardLoad>& with_readings = cluster.figures.power_now.boards;
  for (const auto& [board, spec] : cluster.snapshot.site->spec_of(cluster.name).boards) {
    if (!with_readings.empty() &&
        !std::ranges::binary_search(with_readings, board, {}, &power::BoardLoad::board)) {
      families.add(kBoardSilent, cluster.labels.with("board", board), 1);
    }
  }
}

}  // namespace

void add_power(const Cluster& cluster, Families& families) {
  for (std::size_t index = 0; index < answers::kWindows.size(); ++index) {
    add_stranding(cluster.labels.with("window", answers::kWindows[index].name),
                  cluster.figures.windows[index].power, families);
  }
  add_stranding(cluster.labels.with("window", "now"), cluster.figures.power_now, families);
  add_boards(cluster, families);
  add_boards_without_readings(cluster, families);
}

}  // namespace fleetpulse::metrics
