#include "state/fold/memo.h"

#include <algorithm>
#include <ranges>

#include "base/threads/background.h"
#include "base/threads/cpu_time.h"

namespace fleetpulse::state {
namespace {

constexpr int kRestPerWork = 20;
constexpr std::chrono::seconds kPatienceLasts{10};

}  // namespace

Memo::Kept Memo::timed(const WorkOut& work_out, const Snapshot& snapshot) {
  const auto began = thread_cpu_time();
  std::any value = work_out(snapshot);
  return {std::move(value), Clock::now(), thread_cpu_time() - began};
}

bool Memo::Entry::is_awaited() const {
  return renewal.valid() && renewal.wait_for(Duration::zero()) != std::future_status::ready;
}

void Memo::Entry::take_finished_renewal() {
  if (renewal.valid() && !is_awaited()) {
    kept = std::exchange(renewal, {}).get();
  }
}

std::any Memo::get_any(const std::string& key, const Snapshot& snapshot, const WorkOut& work_out,
                       Wait wait) {
  std::unique_lock lock{mutex_};
  Entry& entry = entries_[key];
  entry.take_finished_renewal();
  Kept& kept = entry.kept;
  const Clock::duration overdue = Clock::now() - kept.made - kRestPerWork * kept.cost;
  const bool is_usable = kept.value.has_value() && overdue <= grace_;
  const bool is_quick = kept.value.has_value() && kept.cost <= quick_;
  if (is_quick || (!is_usable && wait == Wait::kToTheEnd)) {
    lock.unlock();
    Kept fresh = timed(work_out, snapshot);
    lock.lock();
    kept = std::move(fresh);
    return kept.value;
  }

  // Renewals run one at a time, so this one would wait behind those that are under way.
  const bool are_others_awaited =
      std::ranges::any_of(entries_ | std::views::values, &Entry::is_awaited);
  if (!entry.renewal.valid() && (!is_usable || overdue > Clock::duration::zero())) {
    entry.renewal = renew(snapshot, work_out, /*can_wait=*/is_usable);
  }
  if (!is_usable && !are_others_awaited) {
    const std::shared_future<Kept> renewal = entry.renewal;
    const Clock::time_point began = Clock::now();
    if (began >= patience_restored_at_) {
      patience_left_ = patience_;
      patience_restored_at_ = began + kPatienceLasts;
    }
    const Clock::time_point deadline = began + patience_left_;
    lock.unlock();
    renewal.wait_until(deadline);
    lock.lock();
    patience_left_ -= Clock::now() - began;
    entry.take_finished_renewal();
  }
  return kept.value;
}

std::future<Memo::Kept> Memo::renew(const Snapshot& snapshot, const WorkOut& work_out,
                                    bool can_wait) {
  auto copy = std::make_unique<Snapshot>(snapshot);
  copy->memo = std::make_shared<Memo>();  // Else this would own itself.
  copy->memo->revised_ = revised_;
  auto work = [this, work_out, can_wait, from = std::move(copy)]() mutable {
    if (can_wait) {
      become_background_thread("renewal");
    }
    const std::unique_ptr<Snapshot> released_when_done = std::move(from);
    const std::scoped_lock one_at_a_time{renewing_};
    return timed(work_out, *released_when_done);
  };
  return std::async(std::launch::async, std::move(work));
}

}  // namespace fleetpulse::state
