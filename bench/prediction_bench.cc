// Runs a simulated fleet through the pipeline, and measures the throughput predictor on it: how
// much of the fleet it covers, how soon it follows a change of speed, and what training costs.
//
//     prediction_bench [GPUS [DAYS]]

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <functional>
#include <map>
#include <numbers>
#include <string>

#include "base/statistics.h"
#include "models/throughput/evaluation.h"
#include "simulator/simulator.h"
#include "state/fold/pipeline.h"

namespace fleetpulse::bench {
namespace {

using namespace throughput;

double cpu_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

Site simulated_site() {
  Site site;
  for (const simulator::Hardware& type : simulator::hardware()) {
    site.hardware.add(std::string(type.name), {.cost_per_gpu_hour = type.price_per_gpu_hour});
  }
  return site;
}

/// Learns as the daemon does, but retrains only when told to.
class Learner {
 public:
  explicit Learner(const HardwareCatalog& catalog) : catalog_(catalog) {
    models_.emplace(kDistantPast, Model{});
  }

  void observe(std::span<const Sample> attempts) {
    for (const Sample& attempt : attempts) {
      score(attempt);
      if (attempt.is_informative()) {
        history_.add(make_run(attempt, catalog_));
      }
      if (is_usable(attempt)) {
        measured_.push_back(attempt);
      }
    }
  }

  /// Times both halves of a retraining: the trial, and the training that follows a passed one.
  void retrain(Time now) {
    std::ranges::sort(measured_, {}, &Sample::time);
    const auto rows = std::span{measured_}.last(std::min(measured_.size(), kMaxTrainingRows));
    const double began_s = cpu_seconds();
    if (latest().rows > 0) {
      hold_trial(latest(), rows, catalog_);
    }
    const double trial_s = cpu_seconds() - began_s;
    models_.emplace(now, train(rows, catalog_));
    fmt::print("retrained on {} attempts in {:.1f} CPU-seconds, {:.1f} of them for the trial\n",
               rows.size(), cpu_seconds() - began_s, trial_s);
    std::fflush(stdout);
  }

  void print_quality(int days) const {
    const Scorecard card = summarize(outcomes_);
    fmt::print("{} attempts a day; {:.2f}% of GPU-hours covered\n", attempts_ / days,
               100 * covered_gpu_hours_ / gpu_hours_);
    fmt::print("median error {:.1f}% (lookup table {:.1f}%), {:.0f}% in the 80% interval\n",
               100 * card.median_error.value_or(1),
               100 * card.lookup_table_median_error.value_or(1),
               100 * card.interval_coverage.value_or(0));
  }

  /// Doubles the last runs of each busy workload, on whatever hardware they ran, and predicts the
  /// very last.
  void print_doubling(std::size_t runs_seen) const {
    constexpr std::size_t kLeastRuns = 20;
    constexpr std::size_t kMostWorkloads = 1000;
    std::map<Key, double> errors;
    for (auto each = measured_.rbegin(); each != measured_.rend() && errors.size() < kMostWorkloads;
         ++each) {
      const Key workload = workload_key(*each);
      std::vector<Run> runs = history_.runs_of(workload);
      std::erase_if(runs, [](const Run& run) { return !run.has_rate; });
      if (runs.size() >= kLeastRuns && !errors.contains(workload)) {
        for (Run& run : std::span{runs}.last(runs_seen + 1)) {
          run.log_rate += std::numbers::ln2;
        }
        errors[workload] = relative_error(latest(), runs.back(), runs);
      }
    }
    std::vector<double> values(errors.size());
    std::ranges::transform(errors, values.begin(), [](const auto& each) { return each.second; });
    if (!values.empty()) {
      fmt::print("{} runs after a doubling: median error {:.1f}%, 90th percentile {:.1f}%\n",
                 runs_seen, 100 * median(values), 100 * quantile(values, 0.9));
    }
  }

 private:
  const Model& latest() const { return models_.rbegin()->second; }

  /// Evaluates one attempt in `kStride`, which stands for the others, and every large one.
  void score(const Sample& attempt) {
    constexpr int kStride = 25;
    constexpr double kLargeGpuHours = 2000;
    const bool is_drawn = attempts_++ % kStride == 0;
    const bool is_large = attempt.gpu_hours() >= kLargeGpuHours;
    if (!is_drawn && !is_large) {
      return;
    }
    const Model& model = std::prev(models_.upper_bound(attempt.submitted()))->second;
    const Outcome outcome =
        evaluate(attempt, model, history_.runs_of(workload_key(attempt)), catalog_).outcome;
    const double gpu_hours = outcome.gpu_hours * (is_large ? 1 : kStride);
    gpu_hours_ += gpu_hours;
    covered_gpu_hours_ += outcome.predicted ? gpu_hours : 0;
    if (is_drawn) {
      outcomes_.push_back(outcome);
    }
  }

  const HardwareCatalog& catalog_;
  std::map<Time, Model> models_;  ///< By when each began to serve.
  History history_;
  std::vector<Sample> measured_;
  std::vector<Outcome> outcomes_;
  int attempts_ = 0;
  double gpu_hours_ = 0;
  double covered_gpu_hours_ = 0;
};

void run(std::int64_t gpus, int days) {
  const simulator::Options options{
      .gpus = gpus, .progress_interval = 5 * kMinute, .power_interval = Duration::zero()};
  simulator::Simulator fleet{options};
  const Site site = simulated_site();
  Learner learner{site.hardware};
  state::Store store;
  state::Pipeline pipeline{store, site, {std::bind_front(&Learner::observe, &learner)}};
  for (int hour = 1; hour <= days * 24; ++hour) {
    fleet.run_until(options.start + hour * kHour,
                    [&](Event&& event) { pipeline.add(std::move(event)); });
    pipeline.commit();
    // Once early and once at the end, so the errors are those of a stale model.
    if (hour == 3 || hour == days * 24) {
      learner.retrain(fleet.now());
    }
  }
  learner.print_quality(days);
  for (std::size_t runs_seen = 0; runs_seen <= 3; ++runs_seen) {
    learner.print_doubling(runs_seen);
  }
}

}  // namespace
}  // namespace fleetpulse::bench

int main(int argc, char** argv) try {
  fleetpulse::bench::run(argc > 1 ? std::stoll(argv[1]) : 65'536,
                         argc > 2 ? std::max(1, std::stoi(argv[2])) : 30);
} catch (const std::exception& error) {
  fmt::print(stderr, "prediction_bench: {}\n", error.what());
  return 1;
}
