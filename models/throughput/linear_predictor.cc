#include "models/throughput/linear_predictor.h"

#include <utility>

#include "base/statistics.h"
#include "models/throughput/terms.h"

namespace fleetpulse::throughput {

LinearPredictor::Sum LinearPredictor::sum_of(learning::Terms terms) const {
  const learning::Coefficients& coefficients = model_.coefficients;
  // Prefetch: the coefficients do not fit in the CPU cache, and misses would dominate a look-up.
  for (const learning::Term& term : terms) {
    coefficients.prefetch(term.key);
  }
  Sum sum;
  std::erase_if(terms, [&](const learning::Term& term) {
    const auto found =
        is_workload_group(term.group) ? coefficients.end() : coefficients.find(term.key);
    if (found == coefficients.end()) {
      return false;
    }
    sum.mean += found->second.mean * term.value;
    sum.variance += found->second.variance * square(term.value);
    return true;
  });
  sum.unresolved = std::move(terms);
  return sum;
}

const LinearPredictor::Configuration& LinearPredictor::configuration_of(const Setup& setup,
                                                                        const Point& point) {
  if (last_ && last_->model == setup.model && last_->workload == setup.workload &&
      have_same_shared_terms(last_->point, point)) {
    return *last_;
  }
  SharedTerms shared = shared_terms_of(setup, point, model_.schema);
  Configuration fresh{setup.model, setup.workload, point, std::move(shared.per_hardware)};
  fresh.anywhere = sum_of(std::move(shared.anywhere));
  for (std::size_t spec = 0; spec < fresh.by_spec.size(); ++spec) {
    fresh.by_spec[spec] = sum_of(std::move(shared.by_spec[spec]));
  }
  return last_.emplace(std::move(fresh));
}

UnitModel::Base LinearPredictor::base_of(const Setup& setup, const Setup& like) {
  Point point = model_.schema.encode(setup, like);
  const Configuration& shared = configuration_of(setup, point);
  Sum sum = sum_of(terms_on_hardware(shared.per_hardware, setup, point));
  const auto add = [&](const Sum& part, double scale) {
    sum.mean += part.mean * scale;
    sum.variance += part.variance * square(scale);
    append_scaled(part.unresolved, scale, sum.unresolved);
  };
  add(shared.anywhere, 1);
  for (std::size_t spec = 0; spec < point.specs.size(); ++spec) {
    add(shared.by_spec[spec], point.specs[spec]);
  }
  const double log_rate = point.roofline.log_rate + sum.mean;
  return {std::move(point), log_rate, sum.variance, std::move(sum.unresolved)};
}

}  // namespace fleetpulse::throughput
