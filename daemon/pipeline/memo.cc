#include "daemon/pipeline/memo.h"

#include <algorithm>

#include "daemon/cpu_time.h"

namespace fleetpulse::pipeline {
namespace {

constexpr int kRestPerWork = 20;
/// Past its rest by this much, an answer is too old to give even while it is being renewed.
constexpr Duration kGrace = 5 * kMinute;

}  // namespace

Memo::Kept Memo::timed(const WorkOut& work_out, const Snapshot& snapshot) {
  const auto began = thread_cpu_time();
  std::any value = work_out(snapshot);
  return {std::move(value), Clock::now(), thread_cpu_time() - began};
}

std::any Memo::get_any(const std::string& key, const Snapshot& snapshot, const WorkOut& work_out) {
  const std::scoped_lock lock{mutex_};
  auto& [kept, renewal] = entries_[key];
  if (kept.value.has_value() && kept.cost <= quick_) {
    kept = timed(work_out, snapshot);
    return kept.value;
  }

  const Clock::duration overdue = Clock::now() - kept.made - kRestPerWork * kept.cost;
  // Its turn would come only after theirs.
  const bool are_others_awaited = std::ranges::any_of(entries_, [](const auto& other) {
    const std::future<Kept>& theirs = other.second.renewal;
    return theirs.valid() && theirs.wait_for(Duration::zero()) != std::future_status::ready;
  });
  if (!renewal.valid() && (!kept.value.has_value() || overdue > Clock::duration::zero())) {
    renewal = renew(snapshot, work_out);
    if (overdue > kGrace) {
      kept = {};
    }
  }
  const Duration wait = kept.value.has_value() || are_others_awaited ? Duration::zero() : patience_;
  if (renewal.valid() && renewal.wait_for(wait) == std::future_status::ready) {
    kept = renewal.get();
  }
  return kept.value;
}

std::future<Memo::Kept> Memo::renew(const Snapshot& snapshot, const WorkOut& work_out) {
  auto copy = std::make_unique<Snapshot>(snapshot);
  copy->memo = std::make_shared<Memo>();  // Else this would own itself.
  copy->memo->revised_ = revised_;
  return std::async(std::launch::async, [this, work_out, from = std::move(copy)]() mutable {
    const std::unique_ptr<Snapshot> released_when_done = std::move(from);
    const std::scoped_lock one_at_a_time{renewing_};
    return timed(work_out, *released_when_done);
  });
}

}  // namespace fleetpulse::pipeline
