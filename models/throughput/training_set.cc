#include "models/throughput/training_set.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/statistics.h"
#include "models/learning/cancellation.h"
#include "models/throughput/linear_predictor.h"
#include "models/throughput/terms.h"

namespace fleetpulse::throughput {
namespace {

Schema schema_of(const std::vector<SmoothedRate>& rates) {
  std::vector<const Setup*> setups(rates.size());
  std::ranges::transform(rates, setups.begin(),
                         [](const SmoothedRate& each) { return each.setup.get(); });
  return Schema::learn(setups);
}

}  // namespace

TrainingSet::TrainingSet(std::vector<SmoothedRate> rates, UnitModel& model, std::stop_token stop)
    : stop_(std::move(stop)), rates_(std::move(rates)) {
  model.schema = schema_of(rates_);
  observe(model.schema);
  drop_outliers(model);
  model.setups = rates_.size();
  model.variances =
      learning::estimate_variances(variance_sample(), variance_priors(model.schema), stop_);
}

void TrainingSet::observe(const Schema& schema) {
  observations_.clear();
  for (const SmoothedRate& rate : rates_) {
    learning::throw_if_stopped(stop_);
    const Point point = schema.encode(*rate.setup, *rate.setup);
    observations_.push_back({terms_of(*rate.setup, point, schema),
                             rate.log_rate - point.roofline.log_rate, rate.variance});
  }
}

// Outliers are found under the prior variances, since they would inflate learned ones and so escape
// notice.
void TrainingSet::drop_outliers(UnitModel& model) {
  const double min_gap = std::log(8.0);
  const std::vector<std::size_t> outliers =
      learning::find_outliers(observations_, prior_variances(model.schema), min_gap, stop_);
  for (const std::size_t index : outliers) {
    rates_[index].setup = nullptr;
  }
  model.outliers = std::erase_if(rates_, [](const SmoothedRate& rate) { return !rate.setup; });
  if (model.outliers > 0) {
    model.schema = schema_of(rates_);
    observe(model.schema);
  }
}

// A variance shows only in differences between related setups, so the sample is clustered: several
// setups from each of several workloads of each of several types.
std::vector<learning::Observation> TrainingSet::variance_sample() const {
  constexpr int kPerWorkload = 10;
  constexpr int kPerType = 50;
  absl::flat_hash_map<Key, int> type_sizes;
  for (const SmoothedRate& rate : rates_) {
    ++type_sizes[rate.setup->model];
  }
  absl::flat_hash_map<Key, int> of_workload;
  absl::flat_hash_map<Key, int> of_type;
  std::vector<std::tuple<bool, int, int, std::size_t>> order;
  for (std::size_t index = 0; index < rates_.size(); ++index) {
    const Setup& setup = *rates_[index].setup;
    const bool is_surplus = ++of_workload[setup.workload] > kPerWorkload;
    order.emplace_back(is_surplus, is_surplus ? 0 : of_type[setup.model]++ / kPerType,
                       -std::min(type_sizes[setup.model], kPerType), index);
  }
  std::ranges::sort(order);
  order.resize(std::min(order.size(), learning::kBlockSize));
  std::vector<learning::Observation> sample(order.size());
  std::ranges::transform(order, sample.begin(),
                         [&](const auto& rank) { return observations_[std::get<3>(rank)]; });
  return sample;
}

void TrainingSet::fit_base(UnitModel& model, const std::vector<bool>& held_out) const {
  std::vector<learning::Observation> kept;
  for (std::size_t index = 0; index < rates_.size(); ++index) {
    if (!held_out[index]) {
      kept.push_back(observations_[index]);
    }
  }
  model.coefficients = learning::fit_coefficients(kept, model.variances, stop_);
  for (const learning::Observation& observation : kept) {
    for (const learning::Term& term : observation.terms) {
      if (is_workload_group(term.group)) {
        model.coefficients.erase(term.key);
      }
    }
  }
}

void TrainingSet::fit_trees(UnitModel& model, const std::vector<bool>& held_out, int rounds) const {
  constexpr double kMaxResidual = 1;  // Keeps squared error from chasing a few odd workloads.
  LinearPredictor linear{model};
  std::vector<UnitModel::Base> bases;
  std::vector<float> residuals;
  for (std::size_t index = 0; rounds > 0 && index < rates_.size(); ++index) {
    if (!held_out[index]) {
      const SmoothedRate& rate = rates_[index];
      bases.push_back(linear.base_of(*rate.setup, *rate.setup));
      const double residual = rate.log_rate - bases.back().log_rate;
      residuals.push_back(static_cast<float>(std::clamp(residual, -kMaxResidual, kMaxResidual)));
    }
  }
  model.trees = learning::BoostedTrees::train(tree_inputs(bases), residuals, rounds, stop_);
}

std::map<std::string, double> TrainingSet::importance(const UnitModel& model) const {
  std::vector<double> sums(model.variances.size());
  std::vector<double> squares(sums.size());
  for (const learning::Observation& observation : observations_) {
    std::vector<double> effects(sums.size());
    for (const learning::Term& term : observation.terms) {
      const auto found = model.coefficients.find(term.key);
      effects[term.group] +=
          found == model.coefficients.end() ? 0 : found->second.mean * term.value;
    }
    for (std::size_t group = 0; group < sums.size(); ++group) {
      sums[group] += effects[group];
      squares[group] += square(effects[group]);
    }
  }
  std::map<std::string, double> shares;
  double total = 0;
  for (std::uint32_t group = 0; group < sums.size(); ++group) {
    const double variation =
        squares[group] - square(sums[group]) / static_cast<double>(rates_.size());
    for (const std::string& input : inputs_of_group(group, model.schema)) {
      if (variation > 1e-9) {
        shares[input] += variation;
        total += variation;
      }
    }
  }
  for (auto& [input, share] : shares) {
    share /= total;
  }
  return shares;
}

}  // namespace fleetpulse::throughput
