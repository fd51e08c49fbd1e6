#include "state/fold/memo.h"

#include <algorithm>
#include <ranges>

#include "base/threads/abandonment.h"
#include "base/threads/background.h"
#include "base/threads/cpu_time.h"

namespace fleetpulse::state {
namespace {

constexpr int kLifetimePerCost = 20;
constexpr std::chrono::seconds kBudgetPeriod{10};

}  // namespace

Memo::Cached Memo::timed(const Compute& compute, const Snapshot& snapshot) {
  const auto began = thread_cpu_time();
  std::any value = compute(snapshot);
  return {std::move(value), Clock::now(), thread_cpu_time() - began};
}

bool Memo::Entry::is_renewing() const {
  return renewal.valid() && renewal.wait_for(Duration::zero()) != std::future_status::ready;
}

void Memo::Entry::take_finished_renewal() {
  if (renewal.valid() && !is_renewing()) {
    try {
      cached = std::exchange(renewal, {}).get();
    } catch (const std::exception&) {
      // The cause may be long past. A value that is too old is computed again by its next asker.
      if (!cached.value.has_value()) {
        throw;
      }
    }
  }
}

std::any Memo::any_at_revision(const Key& key, std::uint64_t revision,
                               const std::function<std::any()>& compute) {
  Revisions& known = *revisions_;
  const Clock::time_point now = Clock::now();
  {
    const Lock lock(known.mutex);
    if (const auto cached = known.entries.find(key);
        cached != known.entries.end() && cached->second.revision == revision) {
      cached->second.last_used = now;
      return cached->second.value;
    }
  }
  std::any value = compute();
  const Lock lock(known.mutex);
  std::erase_if(known.entries,
                [&](const auto& each) { return now - each.second.last_used > kHour; });
  known.entries[key] = {value, revision, now};
  return value;
}

std::any Memo::get_any(const Key& key, const Snapshot& snapshot, const Compute& compute,
                       Wait wait) {
  std::shared_future<Cached> renewal;
  {
    const Lock lock(mutex_);
    Entry& entry = entries_[key];
    entry.take_finished_renewal();
    const Cached& cached = entry.cached;
    const Clock::duration overdue = Clock::now() - cached.made - kLifetimePerCost * cached.cost;
    const bool is_usable = cached.value.has_value() && overdue <= grace_;
    const bool is_quick = cached.value.has_value() && cached.cost <= quick_;
    if (!is_quick && (is_usable || wait == Wait::kWithinBudget)) {
      // Renewals run one at a time, so a new one would wait behind any that is under way.
      const bool is_any_renewing =
          std::ranges::any_of(entries_ | std::views::values, &Entry::is_renewing);
      if (!entry.renewal.valid() && (!is_usable || overdue > Clock::duration::zero())) {
        entry.renewal = renew(snapshot, compute, /*is_low_priority=*/is_usable);
      }
      if (is_usable || is_any_renewing) {
        return cached.value;
      }
      renewal = entry.renewal;
    }
  }
  if (renewal.valid()) {
    return wait_within_budget(key, renewal);
  }
  const AbandonmentCheck finish_for_later_askers{[] {}};
  Cached fresh = timed(compute, snapshot);
  const Lock lock(mutex_);
  return (entries_[key].cached = std::move(fresh)).value;
}

std::any Memo::wait_within_budget(const Key& key, const std::shared_future<Cached>& renewal) {
  const Clock::time_point began = Clock::now();
  Clock::time_point deadline;
  {
    const Lock lock(mutex_);
    if (began >= budget_resets_at_) {
      budget_left_ = wait_budget_;
      budget_resets_at_ = began + kBudgetPeriod;
    }
    deadline = began + budget_left_;
  }
  renewal.wait_until(deadline);
  const Lock lock(mutex_);
  budget_left_ -= Clock::now() - began;
  Entry& entry = entries_[key];
  entry.take_finished_renewal();
  return entry.cached.value;
}

std::future<Memo::Cached> Memo::renew(const Snapshot& snapshot, const Compute& compute,
                                      bool is_low_priority) {
  auto copy = std::make_unique<Snapshot>(snapshot);
  copy->memo = std::make_shared<Memo>();  // A renewal that held this memo would keep it alive.
  copy->memo->revisions_ = revisions_;
  auto work = [this, compute, is_low_priority, from = std::move(copy)]() mutable {
    if (is_low_priority) {
      become_background_thread("renewal");
    }
    const std::unique_ptr<Snapshot> released_when_done = std::move(from);
    const Lock one_at_a_time(renewing_);
    return timed(compute, *released_when_done);
  };
  return std::async(std::launch::async, std::move(work));
}

}  // namespace fleetpulse::state
