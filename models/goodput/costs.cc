#include "models/goodput/costs.h"

#include <algorithm>

#include "models/goodput/ledger.h"

namespace fleetpulse::goodput {

CostSheet::CostSheet(const Accounts& accounts) : accounts_(accounts), ended_by_(accounts.size()) {
  std::map<reliability::FaultId, std::size_t> first_blamed;
  for (std::size_t index = 0; index < accounts.size(); ++index) {
    const Account& account = *accounts[index];
    std::size_t current = stretches_.size();
    for (const Stretch& stretch : account.attempt.stretches) {
      stretches_.push_back({stretch.from, stretch.first_step, stretch.is_new_training});
    }
    for (const Interruption& interruption : account.interruptions) {
      std::size_t cost = costs_.size();
      if (interruption.fault) {
        cost = first_blamed.try_emplace(*interruption.fault, cost).first->second;
      }
      if (cost == costs_.size()) {
        costs_.push_back({index, interruption});
      }
      while (current + 1 < stretches_.size() && stretches_[current + 1].is_new_training) {
        ++current;  // Nothing interrupted a training that finished.
      }
      if (interruption.kind == StopKind::kDegraded) {
        degraded_from_.try_emplace(interruption.time, cost);
      } else if (current < stretches_.size()) {
        stretches_[current++].ended_by = cost;
      }
      if (interruption.kind == StopKind::kEnd) {
        ended_by_[index] = cost;
      }
    }
  }
}

void CostSheet::charge(const Slice& slice) {
  const std::size_t index = account_at(accounts_, slice.from);
  const Account& account = *accounts_[index];
  Ledger ledger{Ledger::kAllTime};
  ledger.book(slice, account);
  const Totals totals = ledger.sum();
  if (totals.allocated == 0) {
    return;
  }

  if (const GpuTime startup = totals.buckets[Bucket::kStartup]; startup > 0) {
    add(cause_of_startup(slice, index), Bucket::kStartup, startup);
  }
  if (const GpuTime recovery = totals.buckets[Bucket::kRecovery]; recovery > 0) {
    add(stretch_at(slice.from)->ended_by, Bucket::kRecovery, recovery);
  }
  if (const GpuTime degraded = totals.buckets[Bucket::kDegraded]; degraded > 0) {
    add(std::prev(degraded_from_.upper_bound(slice.from))->second, Bucket::kDegraded, degraded);
  }
  if (const GpuTime lost = totals.buckets[Bucket::kLost]; lost > 0) {
    charge_lost(slice, *kept_step_of(slice, account), lost);
  }
}

std::optional<std::size_t> CostSheet::cause_of_startup(const Slice& slice,
                                                       std::size_t attempt) const {
  const Attempt& own = accounts_[attempt]->attempt;
  if (own.has_marks() && slice.from >= own.stretches.front().from) {
    if (slice.part != Part::kTraining) {
      return std::nullopt;  // Between two trainings.
    }
    if (own.stretches.size() > 1 && slice.from >= own.stretches[1].from) {
      return std::prev(stretch_at(slice.from))->ended_by;
    }
  }
  return attempt > 0 && !own.opens_timeline ? ended_by_[attempt - 1] : std::nullopt;
}

void CostSheet::charge_lost(const Slice& slice, std::int64_t kept_step, GpuTime lost) {
  // A lost step is charged to the interruption before the first resume that went back over it.
  const std::int64_t lowest_lost = std::max(kept_step, slice.from_step);
  std::int64_t standing = slice.to_step;
  const auto own = stretch_at(slice.from);
  for (auto each = own;
       each + 1 != stretches_.end() && !each[1].is_new_training && standing > lowest_lost; ++each) {
    const std::int64_t resumed = std::max((each + 1)->first_step, lowest_lost);
    if (resumed < standing) {
      const GpuTime share = share_of(lost, static_cast<double>(standing - resumed) /
                                               static_cast<double>(standing - lowest_lost));
      add(each->ended_by, Bucket::kLost, share);
      lost -= share;
      standing = resumed;
    }
  }
  // The rest was cut by another job of the run, or is past the last checkpoint.
  add(own->ended_by, Bucket::kLost, lost);
}

void CostSheet::add(std::optional<std::size_t> cost, Bucket bucket, GpuTime time) {
  if (cost) {
    costs_[*cost].buckets[bucket] += time;
    infrastructure_ += costs_[*cost].interruption.infrastructure ? time : 0;
  }
}

std::vector<CostSheet::JobStretch>::const_iterator CostSheet::stretch_at(Time time) const {
  return std::prev(std::ranges::upper_bound(stretches_, time, {}, &JobStretch::from));
}

}  // namespace fleetpulse::goodput
