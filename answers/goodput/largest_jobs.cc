#include "answers/goodput/largest_jobs.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>

#include "answers/goodput/ledgers.h"
#include "answers/goodput/tails.h"
#include "models/goodput/allocation.h"
#include "state/tables/accounts.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

using goodput::GpuTime;
using goodput::Ledger;
using goodput::RunningAttempt;
using state::Name;

/// A key that sorts the largest job first.
using Rank = std::tuple<GpuTime, Name, Name>;
Rank rank_of(GpuTime allocated, Name job, Name cluster) {
  return {-allocated, job, cluster};
}

struct Candidate {
  GpuTime allocated = 0;
  std::string job;
  const std::string* cluster = nullptr;
  const RunningAttempt* running = nullptr;
  goodput::Accounts accounts;
  goodput::Totals of_waits;

  Rank rank() const { return rank_of(allocated, job, *cluster); }
  bool operator<(const Candidate& other) const { return rank() < other.rank(); }
};

/// The `count` largest jobs so far. Ended and running jobs are each considered in order of an upper
/// bound on their size, until one is too small to be included.
class TopJobs {
 public:
  TopJobs(const state::Snapshot& snapshot, TimeRange range, std::size_t count)
      : snapshot_(snapshot), range_(range), count_(count) {}

  void consider_ended(const std::string& cluster) {
    state::kJobsBySize.scan(
        snapshot_.store, state::kJobsBySize.under(cluster),
        [&](state::Descending<std::int64_t> size, Name job, TimeRange span) {
          if (!could_include(rank_of(state::gpu_time_of(size.value), job, cluster))) {
            return false;
          }
          if (span.from < range_.to && span.to >= range_.from) {
            consider({.job = std::string{job}, .cluster = &cluster});
          }
          return true;
        });
  }

  void consider_running(const std::string& cluster) {
    std::vector<std::pair<Rank, const RunningAttempt*>> bounds;
    for_each_running(snapshot_.clusters.at(cluster), [&](const RunningAttempt& running) {
      const GpuTime most = running.allocated_before +
                           goodput::allocated_to(running.account->attempt, accrued(&running));
      if (const Rank bound = rank_of(most, running.job, cluster); could_include(bound)) {
        bounds.emplace_back(bound, &running);
      }
    });
    std::ranges::make_heap(bounds, std::greater{});
    for (; !bounds.empty() && could_include(bounds.front().first); bounds.pop_back()) {
      std::ranges::pop_heap(bounds, std::greater{});
      const RunningAttempt* const running = bounds.back().second;
      consider({.job = running->job, .cluster = &cluster, .running = running});
    }
  }

  const std::set<Candidate>& largest() const { return largest_; }

 private:
  bool could_include(const Rank& rank) const {
    return largest_.size() < count_ || rank < largest_.rbegin()->rank();
  }

  /// The range, up to where a running attempt's tail ends.
  TimeRange accrued(const RunningAttempt* running) const {
    return running == nullptr
               ? range_
               : TimeRange{range_.from,
                           std::min(range_.to,
                                    running->accrues_until(snapshot_.now, snapshot_.site->rules))};
  }

  void consider(Candidate candidate) {
    candidate.accounts = state::load_accounts(snapshot_.store, {*candidate.cluster, candidate.job});
    Ledger without_slices{Ledger::kAllTime, range_};
    for (const auto& account : candidate.accounts) {
      candidate.allocated += goodput::allocated_to(
          account->attempt, accrued(account->attempt.end ? nullptr : candidate.running));
      without_slices.book(*account);
    }
    candidate.of_waits =
        totals_of_waits(snapshot_.store, {*candidate.cluster, candidate.job}, range_);
    if (candidate.allocated > 0 || candidate.of_waits.queued > 0 ||
        without_slices.sum() != goodput::Totals{}) {
      largest_.insert(std::move(candidate));
    }
    if (largest_.size() > count_) {
      largest_.erase(std::prev(largest_.end()));
    }
  }

  const state::Snapshot& snapshot_;
  const TimeRange range_;
  const std::size_t count_;
  std::set<Candidate> largest_;
};

}  // namespace

LargestJobs largest_jobs(const state::Snapshot& snapshot, const Selection& selection,
                         std::size_t offset) {
  const std::vector<std::string> clusters = clusters_of(snapshot, selection);
  TopJobs top{snapshot, selection.range, offset + selection.limit + 1};
  for (const std::string& cluster : clusters) {
    top.consider_ended(cluster);
    top.consider_running(cluster);
  }

  LargestJobs page{.has_more = top.largest().size() > offset + selection.limit};
  for (const Candidate& found :
       top.largest() | std::views::drop(offset) | std::views::take(selection.limit)) {
    const StoredJob job{{*found.cluster, found.job}, found.accounts, found.running};
    JobTotals& listed =
        page.jobs.emplace_back(JobTotals{*found.cluster, found.job, found.of_waits});
    for (const Ledger& ledger : JobFinder{snapshot, *found.cluster}.ledgers(
             job, Ledger{Ledger::kAllTime, selection.range})) {
      listed.totals += ledger.sum();
    }
  }
  return page;
}

}  // namespace fleetpulse::answers
