#include "models/share/ledger.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/share/period.h"

namespace fleetpulse::share {
namespace {

struct Sibling {
  TeamId team;
  double weight;
  double demand;
};

/// Weighted max-min fair division (water-filling): the siblings with least demand for their weight
/// are served first. Returns the supply that is left.
double fill(std::vector<Sibling>& siblings, double supply, std::vector<double>& parts) {
  std::ranges::sort(siblings, {}, [](const Sibling& each) { return each.demand / each.weight; });
  // Summed from the far end, since subtracting a great weight would lose the small ones.
  std::vector<double> weight_from(siblings.size() + 1);
  for (std::size_t index = siblings.size(); index-- > 0;) {
    weight_from[index] = weight_from[index + 1] + siblings[index].weight;
  }
  for (std::size_t index = 0; index < siblings.size(); ++index) {
    const auto& [team, weight, demand] = siblings[index];
    parts[team] = std::min(demand, supply * (weight / weight_from[index]));
    supply -= parts[team];
  }
  return supply;
}

}  // namespace

std::vector<double> divide(const BudgetTree& tree, std::span<const double> weights,
                           std::span<const double> demand, double supply) {
  std::vector<double> parts(tree.size());
  parts[kRoot] = std::min(supply, demand[kRoot]);
  for (TeamId team = kRoot; team < tree.size(); ++team) {
    if (parts[team] <= 0 || tree[team].children.empty()) {
      continue;
    }
    std::vector<Sibling> weighted;
    std::vector<Sibling> weightless;
    for (const TeamId child : tree[team].children) {
      if (demand[child] > 0 && weights[child] > 0) {
        weighted.push_back({child, weights[child], demand[child]});
      } else if (demand[child] > 0) {
        weightless.push_back({child, 1, demand[child]});
      }
    }
    fill(weightless, fill(weighted, parts[team], parts), parts);
  }
  return parts;
}

Balance& Balance::operator+=(const Balance& other) {
  return *this = {asked + other.asked, owed + other.owed, received + other.received};
}

Balance Balance::operator*(double factor) const {
  return {asked * factor, owed * factor, received * factor};
}

Ledger::Ledger(const BudgetTree& tree, Duration half_life, std::string time_zone)
    : tree_(&tree),
      half_life_(half_life),
      time_zone_(std::move(time_zone)),
      totals_(tree.size()),
      accounts_(tree.size()) {
  period_ends_.values.fill(kDistantPast);
}

void Ledger::add(Hour hour) {
  if (hour.span.empty()) {
    return;
  }
  tree_->roll_up(hour.received);
  tree_->roll_up(hour.waited);
  std::vector<double> asked(tree_->size());
  std::ranges::transform(hour.received, hour.waited, asked.begin(), std::plus{});
  const double gpus = hour.capacity_gpu_hours / to_hours(hour.span.to - hour.span.from);
  const std::vector<double> owed =
      divide(*tree_, tree_->nominal_gpus(hour.span.from, gpus), asked, hour.capacity_gpu_hours);

  begin_periods(hour.span.from);
  const double kept = decay_until(hour.span.to);
  for (TeamId team = kRoot; team < tree_->size(); ++team) {
    const Balance entry{asked[team], owed[team], hour.received[team]};
    totals_[team] += entry;
    accounts_[team].decayed = accounts_[team].decayed * kept;
    accounts_[team].decayed += entry;
    for (double& spent : accounts_[team].spent.values) {
      spent += entry.received;
    }
  }
  added_until_ = hour.span.to;
}

Balance Ledger::decayed(TeamId team, Time now) const {
  return accounts_[team].decayed * decay_until(now);
}

double Ledger::spent(TeamId team, BudgetPeriod period, Time now) const {
  return now < period_ends_[period] ? accounts_[team].spent[period] : 0;
}

double Ledger::decay_until(Time time) const {
  return time > added_until_ ? std::exp2(-to_seconds(time - added_until_) / to_seconds(half_life_))
                             : 1;
}

void Ledger::begin_periods(Time time) {
  for (const BudgetPeriod period : all_values<BudgetPeriod>()) {
    if (time >= period_ends_[period]) {
      period_ends_[period] = period_around(time, period, time_zone_).to;
      for (Account& account : accounts_) {
        account.spent[period] = 0;
      }
    }
  }
}

}  // namespace fleetpulse::share
