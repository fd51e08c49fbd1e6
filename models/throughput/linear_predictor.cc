#include "models/throughput/linear_predictor.h"

#include <utility>

#include "base/statistics.h"
#include "models/throughput/terms.h"

namespace fleetpulse::throughput {

[[gnu::flatten]] LinearPredictor::Sum LinearPredictor::resolve(learning::Terms& terms) const {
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
  return sum;
}

UnitModel::Base LinearPredictor::base_of(const Setup& setup, const Setup& like) {
  const std::array keys{setup.workload, setup.model, setup.configuration, like.configuration};
  if (last_ && last_->keys == keys) {
    model_.schema.encode_hardware(setup, like, last_->point);
  } else {
    Configuration fresh{keys, model_.schema.encode(setup, like)};
    SharedTerms shared = shared_terms_of(setup, fresh.point, model_.schema);
    fresh.anywhere = resolve(shared.anywhere);
    for (std::size_t spec = 0; spec < fresh.by_spec.size(); ++spec) {
      fresh.by_spec[spec] = resolve(shared.by_spec[spec]);
    }
    fresh.terms = std::make_shared<const SharedTerms>(std::move(shared));
    last_ = std::move(fresh);
  }

  const Point& point = last_->point;
  learning::Terms on_hardware = terms_on_hardware(last_->terms->per_hardware, setup, point);
  Sum sum = resolve(on_hardware);
  const auto add = [&](const Sum& part, double scale) {
    sum.mean += part.mean * scale;
    sum.variance += part.variance * square(scale);
  };
  add(last_->anywhere, 1);
  for (std::size_t spec = 0; spec < point.specs.size(); ++spec) {
    add(last_->by_spec[spec], point.specs[spec]);
  }
  return {point, point.roofline.log_rate + sum.mean, sum.variance, std::move(on_hardware),
          last_->terms};
}

}  // namespace fleetpulse::throughput
