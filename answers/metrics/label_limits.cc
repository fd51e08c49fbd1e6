#include "answers/metrics/label_limits.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "answers/activity/metrics.h"
#include "models/power/hierarchy.h"

namespace fleetpulse::metrics {
namespace {

/// A value's claim to a label of its own. The greater wins.
struct Claim {
  bool is_configured = false;
  double weight = 0;
  double second_weight = 0;
};
using Claims = std::map<LabelPath, Claim>;

/// The `limit` strongest claims. Ties go by name, so that replicas agree.
std::set<LabelPath> grant(const Claims& claims, std::size_t limit, std::size_t& refused) {
  std::vector<const Claims::value_type*> ranked;
  for (const auto& entry : claims) {
    if (entry.first.back() != kOther) {
      ranked.push_back(&entry);
    }
  }
  std::ranges::sort(ranked, {}, [](const auto* entry) {
    return std::tuple<bool, double, double, const LabelPath&>(
        !entry->second.is_configured, -entry->second.weight, -entry->second.second_weight,
        entry->first);
  });
  std::set<LabelPath> granted;
  for (std::size_t index = 0; index < std::min(limit, ranked.size()); ++index) {
    granted.insert(ranked[index]->first);
  }
  refused = ranked.size() - granted.size();
  return granted;
}

std::string label_for(const LabelPath& path, const std::set<LabelPath>& granted) {
  return granted.contains(path) ? path.back() : std::string(kOther);
}

void accumulate(const answers::ClusterFigures& figures, answers::ClusterFigures& sum) {
  for (std::size_t index = 0; index < figures.windows.size(); ++index) {
    for (const auto& [key, totals] : figures.windows[index].totals) {
      sum.windows[index].totals[key] += totals;
    }
  }
  for (const auto& [hardware, gpus] : figures.gpus_allocated) {
    sum.gpus_allocated[hardware] += gpus;
  }
  sum.attempts_running += figures.attempts_running;
  sum.attempts_silent += figures.attempts_silent;
}

void accumulate(const state::ClusterSnapshot& known, Time now, LabelledCluster& sum) {
  sum.has_feed_stopped |= goodput::open_outage(known.info.silence, now).has_value();
  for (const FaultCategory category : all_values<FaultCategory>()) {
    for (const Severity severity : all_values<Severity>()) {
      sum.counters.faults[category][severity] += known.counters.faults[category][severity];
    }
    sum.counters.last_fatal_fault[category] = std::max(sum.counters.last_fatal_fault[category],
                                                       known.counters.last_fatal_fault[category]);
  }
  for (const EndState state : all_values<EndState>()) {
    sum.counters.attempts_ended[state] += known.counters.attempts_ended[state];
  }
  for (const Feed feed : all_values<Feed>()) {
    sum.last_event[feed] = std::max(sum.last_event[feed], known.info.last_event[feed]);
  }
}

double gpu_hours_of(const answers::ClusterFigures& figures) {
  double gpu_hours = 0;
  for (const auto& [key, totals] : figures.windows.back().totals) {
    gpu_hours += goodput::to_gpu_hours(totals.allocated);
  }
  return gpu_hours;
}

void label_clusters(const state::Snapshot& snapshot, LabelledFleet& fleet) {
  Claims claims;
  std::map<std::string_view, answers::ClusterFigures> all_figures;
  for (const auto& [name, known] : snapshot.clusters) {
    answers::ClusterFigures& figures = all_figures[name] = answers::cluster_figures(snapshot, name);
    correct_estimates(snapshot, name, figures);
    claims[{name}] = {.weight = gpu_hours_of(figures),
                      .second_weight = -to_seconds(known.info.first_time.time_since_epoch())};
  }
  for (const auto& [name, spec] : snapshot.site->clusters) {
    claims[{name}].is_configured = true;
  }
  const std::set<LabelPath> granted = grant(claims, kMaxClusters, fleet.folded["cluster"]);
  for (const auto& [path, claim] : claims) {
    LabelledCluster& cluster = fleet.clusters[label_for(path, granted)];
    const auto known = snapshot.clusters.find(path.back());
    if (known == snapshot.clusters.end()) {
      continue;
    }
    accumulate(known->second, snapshot.now, cluster);
    answers::ClusterFigures& figures = all_figures.at(known->first);
    if (granted.contains(path)) {
      cluster.figures = std::move(figures);
      cluster.gpu_hours = claim.weight;
    } else {
      accumulate(figures, cluster.figures ? *cluster.figures : cluster.figures.emplace());
    }
  }
}

/// Calls `visit(name, figures)` for each cluster that has had an event.
void for_each_with_figures(LabelledFleet& fleet, const auto& visit) {
  for (auto& [name, cluster] : fleet.clusters) {
    if (cluster.figures) {
      visit(name, *cluster.figures);
    }
  }
}

/// Moves every window's totals to the hardware and class that `rename` gives for theirs.
void rename_totals(answers::ClusterFigures& figures, const auto& rename) {
  for (answers::WindowFigures& window : figures.windows) {
    for (const auto& [key, totals] : std::exchange(window.totals, {})) {
      window.totals[rename(key.first, key.second)] += totals;
    }
  }
}

void label_hardware(const Site& site, LabelledFleet& fleet) {
  Claims claims;
  for_each_with_figures(
      fleet, [&](const std::string& cluster, const answers::ClusterFigures& figures) {
        for (const auto& [key, totals] : figures.windows.back().totals) {
          claims[{cluster, key.first}].weight += goodput::to_gpu_hours(totals.allocated);
        }
        for (const auto& [hardware, gpus] : figures.gpus_allocated) {
          claims.try_emplace({cluster, hardware});
        }
      });
  for (auto& [path, claim] : claims) {
    claim.is_configured = site.hardware.find(path.back()) != nullptr;
  }
  const std::set<LabelPath> granted = grant(claims, kMaxHardware, fleet.folded["hardware"]);
  for_each_with_figures(fleet, [&](const std::string& cluster, answers::ClusterFigures& figures) {
    rename_totals(figures, [&](const std::string& hardware, const std::string& job_class) {
      return std::pair(label_for({cluster, hardware}, granted), job_class);
    });
    for (const auto& [hardware, gpus] : std::exchange(figures.gpus_allocated, {})) {
      figures.gpus_allocated[label_for({cluster, hardware}, granted)] += gpus;
    }
  });
}

void label_classes(const Site& site, LabelledFleet& fleet) {
  Claims claims;
  for_each_with_figures(
      fleet, [&](const std::string& cluster, const answers::ClusterFigures& figures) {
        for (const auto& [key, totals] : figures.windows.back().totals) {
          claims[{cluster, key.first, key.second}] = {site.goodput_targets.contains(key.second),
                                                      goodput::to_gpu_hours(totals.allocated)};
        }
      });
  const std::set<LabelPath> granted = grant(claims, kMaxClasses, fleet.folded["class"]);
  for_each_with_figures(fleet, [&](const std::string& cluster, answers::ClusterFigures& figures) {
    rename_totals(figures, [&](const std::string& hardware, const std::string& job_class) {
      return std::pair(hardware, label_for({cluster, hardware, job_class}, granted));
    });
  });
}

void label_boards(const Site& site, LabelledFleet& fleet) {
  Claims claims;
  for_each_with_figures(
      fleet, [&](const std::string& cluster, const answers::ClusterFigures& figures) {
        for (const power::BoardLoad& board : figures.power_now.boards) {
          const double limit_watts = board.limit_watts.value_or(0);
          claims[{cluster, board.board}] = {
              .weight = limit_watts > 0 ? board.last_watts / limit_watts : 0,
              .second_weight = board.last_watts};
        }
        if (const auto spec = site.clusters.find(cluster); spec != site.clusters.end()) {
          for (const auto& [board, board_spec] : spec->second.boards) {
            claims[{cluster, board}].is_configured = true;
          }
        }
      });
  fleet.boards = grant(claims, kMaxBoards, fleet.folded["board"]);
}

}  // namespace

LabelledFleet label_fleet(const state::Snapshot& snapshot) {
  LabelledFleet fleet;
  label_clusters(snapshot, fleet);
  label_hardware(*snapshot.site, fleet);
  label_classes(*snapshot.site, fleet);
  label_boards(*snapshot.site, fleet);
  return fleet;
}

void fold_boards(const LabelledFleet& fleet, Families& families) {
  constexpr std::array<std::string_view, 3> kSummable{
      "switchboard_power_watts", "switchboard_limit_watts", "switchboard_silent"};
  const auto is_named = [&](const prometheus::ClientMetric& series) {
    return fleet.boards.contains(
        LabelPath{*find_label(series, "cluster"), *find_label(series, "board")});
  };
  // The watts of a board that is part of another stay out of the sum.
  std::set<LabelPath> nested;
  for (const auto& [name, cluster] : fleet.clusters) {
    if (!cluster.figures) {
      continue;
    }
    const power::Stranding& now = cluster.figures->power_now;
    for (const power::BoardLoad& board : now.boards) {
      if (!board.is_summed && !now.hierarchy->ancestors(board.board).empty()) {
        nested.insert({name, board.board});
      }
    }
  }
  const auto is_named_or_summed = [&](const prometheus::ClientMetric& series) {
    return is_named(series) ||
           !nested.contains({*find_label(series, "cluster"), *find_label(series, "board")});
  };
  if (!nested.empty()) {
    families.fold("board", is_named_or_summed, std::span{kSummable}.last(1));
  }
  families.fold("board", is_named, kSummable);
}

}  // namespace fleetpulse::metrics
