#include "models/share/usage.h"

#include <algorithm>
#include <array>

#include "models/cost/prices.h"
#include "models/share/period.h"

namespace fleetpulse::share {
namespace {

/// The next time at which a team gets a place of its own in the tree.
Time next_first_budget(const BudgetTree& tree, Time after) {
  Time next = kDistantFuture;
  for (TeamId team = kRoot; team < tree.size(); ++team) {
    next = tree[team].from > after ? std::min(next, tree[team].from) : next;
  }
  return next;
}

}  // namespace

double price_of(std::string_view hardware, const Site& site, std::string_view cluster, Time time) {
  if (site.share.reference_hardware.empty()) {
    return 1;
  }
  const auto reference = cost::price_at(site, cluster, site.share.reference_hardware, time);
  const auto own = cost::price_at(site, cluster, hardware, time);
  return own && reference > 0. ? *own / *reference : 1;
}

TimeRange Usage::span_around(Time time) const {
  TimeRange span{floor_to(time, kHour), floor_to(time, kHour) + kHour};
  const auto next = std::ranges::upper_bound(cuts_, time);
  return {next == cuts_.begin() ? span.from : std::max(span.from, next[-1]),
          next == cuts_.end() ? span.to : std::min(span.to, *next)};
}

template <class Visit>
void Usage::for_each_hour(TimeRange range, Visit visit) const {
  for (Time from = range.from; from < range.to;) {
    const TimeRange span = span_around(from);
    visit(span.from, to_hours(std::min(range.to, span.to) - from));
    from = span.to;
  }
}

void Usage::add(std::string_view team, std::span<const Entry> entries) {
  double* demand = nullptr;
  std::size_t number = 0;
  auto next = hours_.end();
  for (const auto& [time, price, gpu_hours] : entries) {
    const TimeRange span = span_around(time);
    if (gpu_hours.received + gpu_hours.waited <= 0 || known_part(span).empty()) {
      continue;
    }
    if (demand == nullptr) {
      demand = &teams_[std::string{team}];
      number = team_numbers_.try_emplace(std::string{team}, team_numbers_.size()).first->second;
    }
    if (next == hours_.end() || next->first != span.from) {
      next = hours_.try_emplace(span.from).first;
    }
    HourOfUse& use = (next++)->second;
    if (use.teams.empty() || use.teams.back().first != number) {
      use.teams.emplace_back(number, Use{});
    }
    const auto add_to = [](Use& sum, Use more, double factor) {
      sum.received += more.received * factor;
      sum.waited += more.waited * factor;
    };
    add_to(use.plain, gpu_hours, 1);
    add_to(use.priced, gpu_hours, price);
    add_to(use.teams.back().second, gpu_hours, price);
    *demand += (gpu_hours.received + gpu_hours.waited) * price;
  }
}

void Usage::add(Time time, const std::string& team, double price, double received_gpu_hours,
                double waited_gpu_hours) {
  add(team, std::array{Entry{time, price, {received_gpu_hours, waited_gpu_hours}}});
}

void Usage::add_waits(std::span<const WaitingJob> jobs, const Site& site,
                      std::string_view cluster) {
  for (const WaitingJob& waiting : jobs) {
    const Descriptors& job = waiting.descriptors;
    teams_.try_emplace(job.team);  // A team is listed even if its wait has only just begun.
    for_each_hour(known_part({.from = waiting.since}), [&](Time hour, double hours) {
      add(hour, job.team, price_of(job.hardware, site, cluster, hour), 0, *job.gpus * hours);
    });
  }
}

void Usage::add_outage(TimeRange outage, double gpus) {
  for_each_hour(known_part(outage),
                [&](Time hour, double hours) { hours_[hour].down_gpu_hours += gpus * hours; });
}

Ledger Usage::ledger(const BudgetTree& tree, Duration half_life, TimeRange range) const {
  Ledger ledger{tree, half_life, time_zone_};
  std::vector<TeamId> leaves(team_numbers_.size());
  Time placed_until = kDistantPast;
  for (const auto& [start, use] : hours_in(range)) {
    if (use.teams.empty()) {
      continue;
    }
    // The GPUs that stood idle are priced like those that were in use.
    const double price = use.plain.received > 0 ? use.priced.received / use.plain.received
                                                : use.priced.waited / use.plain.waited;
    Hour hour{known_part(span_around(start)), capacity_of(start, use) * price,
              std::vector<double>(tree.size()), std::vector<double>(tree.size())};
    if (hour.span.from >= placed_until) {
      for (const auto& [team, number] : team_numbers_) {
        leaves[number] = tree.place(team, hour.span.from);
      }
      placed_until = next_first_budget(tree, hour.span.from);
    }
    for (const auto& [number, its] : use.teams) {
      const TeamId leaf = leaves[number];
      hour.received[leaf] += its.received;
      hour.waited[leaf] += its.waited;
    }
    ledger.add(std::move(hour));
  }
  return ledger;
}

Usage::Supply Usage::supply(TimeRange range) const {
  Supply supply;
  double capacity_gpu_hours = size_ ? size_->gpu_hours(known_part(range)) : 0;
  for (const auto& [start, use] : hours_in(range)) {
    capacity_gpu_hours += capacity_of(start, use) - installed_gpu_hours(start);
    supply.allocated_gpu_hours += use.plain.received;
    supply.waited_gpu_hours += use.plain.waited;
  }
  if (size_) {
    supply.capacity_gpu_hours = capacity_gpu_hours;
  }
  return supply;
}

TimeRange Usage::known_part(TimeRange range) const {
  return {std::max(range.from, known_.from), std::min(range.to, known_.to)};
}

double Usage::installed_gpu_hours(Time hour) const {
  return size_ ? size_->gpu_hours(known_part(span_around(hour))) : 0;
}

// Capacity is never less than what was allocated, since a drained node runs its jobs to their end.
double Usage::capacity_of(Time hour, const HourOfUse& use) const {
  return std::max(use.plain.received, installed_gpu_hours(hour) - use.down_gpu_hours);
}

}  // namespace fleetpulse::share
