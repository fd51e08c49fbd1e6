#include "models/power/cap_plan.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "models/throughput/power_model.h"

namespace fleetpulse::power {
namespace {

constexpr int kCapSteps = 11;

double cap_ratio_at(int step) {
  return (20 - step) / 20.0;
}

/// Sums over GPU-hours, from which a ladder's means follow.
class LadderSums {
 public:
  LadderSums() { sums_.steps.resize(kCapSteps, {.speed_ratio = 0}); }

  void add(const throughput::Run& run, double gpu_hours, throughput::WorkloadPower& power) {
    const throughput::CapEffect& now = power.under(*run.setup, run.cap_watts);
    if (!now.rated_watts) {
      return;
    }
    ratings_.insert(*now.rated_watts);
    gpu_hours_ += gpu_hours;
    sums_.gpu_watts += gpu_hours * *now.gpu_watts;
    for (int step = 0; step < kCapSteps; ++step) {
      const auto& capped = power.under(*run.setup, cap_ratio_at(step) * *now.rated_watts);
      sums_.steps[step].gpu_watts += gpu_hours * *capped.gpu_watts;
      sums_.steps[step].speed_ratio += gpu_hours * std::exp(capped.log_speed - now.log_speed);
      assumed_hours_[step] += capped.is_draw_assumed || capped.is_curve_assumed ? gpu_hours : 0;
    }
  }

  std::optional<CapLadder> means() const {
    if (gpu_hours_ <= 0) {
      return std::nullopt;
    }
    CapLadder ladder{sums_.gpu_watts / gpu_hours_};
    for (int step = 0; step < kCapSteps; ++step) {
      const double ratio = cap_ratio_at(step);
      ladder.steps.push_back(
          {ratio,
           ratings_.size() == 1 ? std::optional{std::round(ratio * *ratings_.begin())}
                                : std::nullopt,
           sums_.steps[step].gpu_watts / gpu_hours_, sums_.steps[step].speed_ratio / gpu_hours_,
           assumed_hours_[step] > gpu_hours_ / 2});
    }
    return ladder;
  }

 private:
  CapLadder sums_;
  std::vector<double> assumed_hours_ = std::vector<double>(kCapSteps);
  std::set<double> ratings_;
  double gpu_hours_ = 0;
};

BoardCaps choose_caps(double gpus, double load_watts, double allowed_watts,
                      const CapLadder& ladder) {
  const double watts_per_gpu = load_watts / gpus;
  // A board that reads less than its GPUs' expected draw has idle ones, which no cap changes.
  const double busy_share = std::min(1.0, watts_per_gpu / ladder.gpu_watts);
  BoardCaps caps{
      .gpus = gpus,
      .more_gpus_uncapped = std::max(0., std::floor(allowed_watts / watts_per_gpu - gpus))};
  const auto offer = [](std::optional<CapChoice>& best, const CapChoice& choice) {
    // A lower cap must earn its place.
    constexpr double kLeastGain = 1.001;
    if (!best || choice.work_ratio > best->work_ratio * kLeastGain) {
      best = choice;
    }
  };
  for (const CapStep& step : ladder.steps) {
    const double each_watts = watts_per_gpu + busy_share * (step.gpu_watts - ladder.gpu_watts);
    if (const double more = std::floor(allowed_watts / each_watts - gpus); more >= 0) {
      offer(caps.with_same_gpus, {step, 0, gpus * each_watts, step.speed_ratio});
      offer(caps.with_more_gpus,
            {step, more, (gpus + more) * each_watts, step.speed_ratio * (gpus + more) / gpus});
    }
  }
  return caps;
}

}  // namespace

std::optional<CapLadder> cap_ladder(std::span<const throughput::Sample> samples,
                                    std::string_view cluster, const HardwareCatalog& catalog) {
  std::vector<throughput::Run> runs;
  std::map<throughput::Key, std::vector<std::pair<std::size_t, double>>> gpu_hours_by_workload;
  for (const throughput::Sample& sample : samples) {
    runs.push_back(throughput::make_run(sample, catalog));
    if (sample.cluster == cluster) {
      gpu_hours_by_workload[runs.back().setup->workload].emplace_back(runs.size() - 1,
                                                                      sample.gpu_hours());
    }
  }
  const auto model = throughput::PowerModel::learn(runs);
  LadderSums sums;
  for (const auto& [workload, attempts] : gpu_hours_by_workload) {
    throughput::WorkloadPower power{model, {}};
    for (const auto& [run, gpu_hours] : attempts) {
      sums.add(runs[run], gpu_hours, power);
    }
  }
  return sums.means();
}

std::vector<BoardCaps> plan_caps(std::span<const Draw> boards, const CapLadder& ladder) {
  std::vector<Draw> own(boards.begin(), boards.end());
  for (const Draw& board : boards) {
    if (board.parent && board.gpus && own[*board.parent].gpus) {
      *own[*board.parent].gpus -= *board.gpus;
      own[*board.parent].load_watts -= board.load_watts;
    }
  }
  std::vector<BoardCaps> plan;
  for (std::size_t index = 0; index < boards.size(); ++index) {
    const double gpus = own[index].gpus.value_or(0);
    if (gpus < 1 || own[index].load_watts <= 0) {
      continue;
    }
    double spare_watts_per_gpu = HUGE_VAL;
    for (std::optional each{index}; each; each = boards[*each].parent) {
      const Draw& above = boards[*each];
      // A board above whose GPUs are not known is taken to have them in proportion to its load.
      const double its_gpus = above.gpus.value_or(gpus * above.load_watts / own[index].load_watts);
      spare_watts_per_gpu = std::min(
          spare_watts_per_gpu, (above.limit_watts - above.load_watts) / std::max(gpus, its_gpus));
    }
    const double load_watts = own[index].load_watts;
    plan.push_back(choose_caps(gpus, load_watts, load_watts + gpus * spare_watts_per_gpu, ladder));
    plan.back().board = index;
  }
  return plan;
}

}  // namespace fleetpulse::power
