#include "models/inference/timing_model.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>

#include "base/statistics.h"
#include "models/inference/terms.h"
#include "models/learning/cross_validation.h"

namespace fleetpulse::inference {
namespace {

using learning::combine;
using learning::Observation;

constexpr std::size_t kMaxCells = 4000;
constexpr std::size_t kFolds = 8;
/// Cross-validation stops once it has scored this many cells, which for a large set is one fold.
constexpr std::size_t kEnoughScored = 250;

/// The measurements of one deployment at about one load.
struct Cell {
  std::vector<const Measurement*> members;
  Key key = 0;
  Observation observation;

  const Deployment& deployment() const { return *members.front()->deployment; }
};
using Cells = std::vector<Cell>;
using Grouping = Key (*)(const Cell&);

/// The analytical cost model of one timing, with its fitted markups.
struct Base {
  Timing timing;
  Markups markups = kNoMarkups;

  Cost guess(const Measurement& measured) const {
    return marked_up(cost_of(timing, measured.deployment->machine, measured.load), markups);
  }

  double log_ratio(const Measurement& measured) const {
    return std::log(measured.seconds / guess(measured).total());
  }

  double median_log_ratio(const Cell& cell) const {
    std::vector<double> ratios(cell.members.size());
    std::ranges::transform(cell.members, ratios.begin(),
                           [&](const Measurement* each) { return log_ratio(*each); });
    return median(std::move(ratios));
  }
};

Base fit_base(Timing timing, const Cells& cells) {
  const Base plain{timing};
  std::vector<Cost> costs;
  std::vector<double> actual_s;
  for (const Cell& cell : cells) {
    costs.push_back(plain.guess(*cell.members.back()));
    actual_s.push_back(costs.back().total() * std::exp(plain.median_log_ratio(cell)));
  }
  return {timing, fit_markups(costs, actual_s)};
}

/// The variance of the log between requests in one cell, from the median gap between neighbours.
double request_variance(const Base& base, const Cells& cells) {
  constexpr double kMedianGapInDeviations = 0.954;
  constexpr double kLeastDeviation = 0.01;
  std::vector<double> gaps;
  for (const Cell& cell : cells) {
    for (std::size_t index = 1; index < cell.members.size(); ++index) {
      gaps.push_back(std::abs(base.log_ratio(*cell.members[index]) -
                              base.log_ratio(*cell.members[index - 1])));
    }
  }
  const double deviation = gaps.empty() ? 0 : median(gaps) / kMedianGapInDeviations;
  return square(std::max(deviation, kLeastDeviation));
}

/// Keeps at most kMaxCells, dropping the least-sampled cells of the deployments that have most.
void trim(Cells& cells) {
  std::ranges::stable_sort(cells, std::greater{},
                           [](const Cell& cell) { return cell.members.size(); });
  std::map<Key, std::size_t> fuller;
  std::map<Key, std::size_t> rank;
  for (const Cell& cell : cells) {
    rank[cell.key] = fuller[cell.deployment().key]++;
  }
  std::ranges::stable_sort(cells, {}, [&](const Cell& cell) { return rank[cell.key]; });
  cells.resize(std::min(cells.size(), kMaxCells));
}

/// Groups the measurements into cells, and sorts related cells next to each other.
Cells gather(Timing timing, std::span<const Measurement> measurements) {
  std::map<Key, Cell> by_key;
  for (const Measurement& measured : measurements) {
    const Key key = combine(measured.deployment->key, cell_of(timing, measured.load));
    by_key[key].key = key;
    by_key[key].members.push_back(&measured);
  }
  Cells cells;
  for (auto& [key, cell] : by_key) {
    cells.push_back(std::move(cell));
  }
  trim(cells);
  std::ranges::sort(cells, {}, [](const Cell& cell) {
    const Deployment& deployment = cell.deployment();
    return std::tuple{deployment.hardware, deployment.stack, deployment.model, deployment.key,
                      cell.key};
  });
  return cells;
}

void observe(const Base& base, Cells& cells) {
  const double variance = request_variance(base, cells);
  for (Cell& cell : cells) {
    const Measurement& latest = *cell.members.back();
    cell.observation = {terms_of(base.timing, cell.deployment(), latest.load, base.guess(latest)),
                        base.median_log_ratio(cell),
                        variance / static_cast<double>(cell.members.size())};
  }
}

std::vector<Observation> observations_of(const Cells& cells,
                                         const std::function<bool(const Cell&)>& is_wanted) {
  std::vector<Observation> observations;
  for (const Cell& cell : cells) {
    if (is_wanted(cell)) {
      observations.push_back(cell.observation);
    }
  }
  return observations;
}

/// Estimates the regression's variances from one block, with several cells of each deployment, so
/// that both loads and deployments can be compared.
std::vector<double> learn_variances(const Cells& cells, const std::stop_token& stop) {
  constexpr std::size_t kMaxPerDeployment = 40;
  std::map<Key, std::vector<const Cell*>> by_deployment;
  for (const Cell& cell : cells) {
    by_deployment[cell.deployment().key].push_back(&cell);
  }
  const std::size_t most = std::max(kMaxPerDeployment, learning::kBlockSize / by_deployment.size());
  std::vector<Observation> block;
  for (const auto& [key, own] : by_deployment) {
    for (std::size_t index = 0;
         index < std::min(own.size(), most) && block.size() < learning::kBlockSize; ++index) {
      block.push_back(own[index]->observation);
    }
  }
  return learning::estimate_variances(block, variance_priors(), stop);
}

/// Real timings have sudden steps and outliers. As under Student's t distribution, a cell that the
/// shared terms cannot explain gets more noise variance, so that it does not distort them.
void downweight_outliers(Cells& cells, const std::stop_token& stop) {
  constexpr double kDeviationsPerResidual = 3;
  const learning::Coefficients coefficients = learning::fit_coefficients(
      observations_of(cells, [](const Cell&) { return true; }), learn_variances(cells, stop), stop);
  for (Cell& cell : cells) {
    const double own = coefficients.at(cell.observation.terms.back().key).mean;
    cell.observation.noise_variance += square(kDeviationsPerResidual * own);
  }
}

TimingModel fit(const Base& base, const Cells& cells, std::span<const double> variances,
                const std::function<bool(const Cell&)>& is_wanted, const std::stop_token& stop) {
  TimingModel model{.markups = base.markups,
                    .coefficients = learning::fit_coefficients(observations_of(cells, is_wanted),
                                                               variances, stop)};
  for (const Cell& cell : cells) {
    if (const Deployment& deployment = cell.deployment(); is_wanted(cell)) {
      model.seen.insert({deployment.key, deployment.model, deployment.hardware});
    }
  }
  return model;
}

/// Conformal quantiles, which stay near `assumed` while the errors are few. `independent_count` is
/// how many of the errors are independent.
Calibration calibrate(std::vector<double> errors, std::size_t independent_count,
                      const Calibration& assumed) {
  constexpr double kPriorWeight = 5;
  const auto above = [&](double share, double assumed_log) {
    const double measured = std::max(0.0, quantile(errors, share));
    return shrink(measured, independent_count, assumed_log, kPriorWeight);
  };
  Calibration result{above(0.9, assumed.p90), above(0.99, assumed.p99), errors.size()};
  for (double& error : errors) {
    error = std::abs(std::expm1(-error));
  }
  result.median_error = median(std::move(errors));
  return result;
}

/// Logs of actual over predicted, on requests that the model had not seen.
class Errors {
 public:
  void add(Timing timing, const TimingModel& model, const Cell& cell) {
    constexpr std::size_t kMaxPerCell = 100;
    const Deployment& deployment = cell.deployment();
    const Situation situation = model.situation_of(deployment);
    ++cells_[situation];
    for (const Measurement* each :
         std::span{cell.members}.last(std::min(cell.members.size(), kMaxPerCell))) {
      const double error = std::log(each->seconds / model.median_s(timing, deployment, each->load));
      by_situation_[situation].push_back(error);
      if (situation == Situation::kMeasured) {
        by_deployment_[deployment.key].push_back(error);
      }
    }
  }

  void calibrate_into(TimingModel& model) const {
    constexpr std::size_t kMinErrorsPerDeployment = 100;
    for (const Situation situation : all_values<Situation>()) {
      if (const std::vector<double>& errors = by_situation_[situation]; !errors.empty()) {
        model.calibration[situation] =
            calibrate(errors, cells_[situation], kAssumedSpreads[situation]);
      }
    }
    for (const auto& [key, errors] : by_deployment_) {
      if (errors.size() >= kMinErrorsPerDeployment) {
        model.by_deployment[key] =
            calibrate(errors, errors.size(), model.calibration[Situation::kMeasured]);
      }
    }
  }

 private:
  EnumMap<Situation, std::size_t> cells_;
  EnumMap<Situation, std::vector<double>> by_situation_;
  std::map<Key, std::vector<double>> by_deployment_;
};

}  // namespace

TimingModel TimingModel::train(Timing timing, std::span<const Measurement> measurements,
                               const std::stop_token& stop) {
  constexpr auto kGroupings = std::to_array<Grouping>({
      [](const Cell& cell) { return cell.key; },
      [](const Cell& cell) { return cell.deployment().key; },
      [](const Cell& cell) { return cell.deployment().hardware; },
  });
  if (measurements.empty()) {
    return {};
  }
  Cells cells = gather(timing, measurements);
  const Base base = fit_base(timing, cells);
  observe(base, cells);
  downweight_outliers(cells, stop);
  const std::vector<double> variances = learn_variances(cells, stop);
  Errors errors;
  for (const Grouping grouping : kGroupings) {
    std::vector<Key> groups(cells.size());
    std::ranges::transform(cells, groups.begin(), grouping);
    learning::for_each_fold(groups, kFolds, kEnoughScored, [&](const std::vector<bool>& held_out) {
      const auto is_kept = [&](const Cell& cell) { return !held_out[&cell - cells.data()]; };
      const TimingModel partial = fit(base, cells, variances, is_kept, stop);
      for (const Cell& cell : cells) {
        if (!is_kept(cell)) {
          errors.add(timing, partial, cell);
        }
      }
    });
  }
  TimingModel model = fit(base, cells, variances, [](const Cell&) { return true; }, stop);
  errors.calibrate_into(model);
  return model;
}

Situation TimingModel::situation_of(const Deployment& deployment) const {
  if (seen.contains(deployment.key)) {
    return Situation::kMeasured;
  }
  return seen.contains(deployment.model) && seen.contains(deployment.hardware)
             ? Situation::kNewDeployment
             : Situation::kNewKind;
}

double TimingModel::median_s(Timing timing, const Deployment& deployment, const Load& load) const {
  const Cost guess = marked_up(cost_of(timing, deployment.machine, load), markups);
  double sum = 0;
  for (const learning::Term& term : terms_of(timing, deployment, load, guess)) {
    if (const auto found = coefficients.find(term.key); found != coefficients.end()) {
      sum += found->second.mean * term.value;
    }
  }
  return guess.total() * std::exp(sum);
}

const Calibration& TimingModel::spread_of(const Deployment& deployment) const {
  const auto own = by_deployment.find(deployment.key);
  return own == by_deployment.end() ? calibration[situation_of(deployment)] : own->second;
}

Quantiles Calibration::around(double median_s) const {
  return {median_s, median_s * std::exp(p90), median_s * std::exp(p99)};
}

}  // namespace fleetpulse::inference
