#include "models/throughput/scorecard.h"

#include <cmath>
#include <utility>
#include <vector>

#include "base/statistics.h"

namespace fleetpulse::throughput {
namespace {

std::optional<double> ratio(double part, double whole) {
  return whole > 0 ? std::optional{part / whole} : std::nullopt;
}

void add_errors(std::span<const Outcome> outcomes, Scorecard& card) {
  std::vector<double> errors;
  std::vector<double> lookup_table_errors;
  double intervals = 0;
  double hits = 0;
  for (const Outcome& outcome : outcomes) {
    if (outcome.measured) {
      errors.push_back(Outcome::relative(outcome.error));
      lookup_table_errors.push_back(Outcome::relative(outcome.lookup_table_error));
      intervals += outcome.predicted ? 1 : 0;
      hits += outcome.in_interval ? 1 : 0;
    }
  }
  card.measured_attempts = errors.size();
  card.interval_coverage = ratio(hits, intervals);
  if (!errors.empty()) {
    card.median_error = median(std::move(errors));
    card.lookup_table_median_error = median(std::move(lookup_table_errors));
  }
}

void add_usage(std::span<const Outcome> outcomes, Scorecard& card) {
  double covered = 0;
  double cost = 0;
  double saving = 0;
  for (const Outcome& outcome : outcomes) {
    card.gpu_hours += outcome.gpu_hours;
    covered += outcome.predicted ? outcome.gpu_hours : 0;
    cost += outcome.cost;
    saving += outcome.saving;
  }
  card.gpu_hours_covered = ratio(covered, card.gpu_hours);
  card.cost = cost > 0 ? std::optional{cost} : std::nullopt;
  card.saving_ratio = ratio(saving, cost);
}

void add_regret(std::span<const Outcome> outcomes, Scorecard& card) {
  Outcome::Regret total;
  for (const Outcome& outcome : outcomes) {
    if (outcome.regret) {
      ++card.choices;
      total.of_model += outcome.regret->of_model;
      total.of_lookup_table += outcome.regret->of_lookup_table;
    }
  }
  card.mean_regret = ratio(total.of_model, static_cast<double>(card.choices));
  card.lookup_table_mean_regret = ratio(total.of_lookup_table, static_cast<double>(card.choices));
}

}  // namespace

double Outcome::relative(const std::optional<double>& log_error) {
  return log_error ? std::abs(std::expm1(*log_error)) : 1;
}

Scorecard summarize(std::span<const Outcome> outcomes) {
  Scorecard card{.attempts = outcomes.size()};
  add_errors(outcomes, card);
  add_usage(outcomes, card);
  add_regret(outcomes, card);
  return card;
}

}  // namespace fleetpulse::throughput
