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

/// Sorts the largest first.
using Rank = std::tuple<GpuTime, Name, Name>;
Rank rank_of(GpuTime allocated, Name job, Name cluster) {
  return {-allocated, job, cluster};
}

struct Entrant {
  GpuTime allocated = 0;
  std::string job;
  const std::string* cluster = nullptr;
  const RunningAttempt* running = nullptr;
  goodput::Accounts accounts;
  goodput::Totals of_waits;

  Rank rank() const { return rank_of(allocated, job, *cluster); }
  bool operator<(const Entrant& other) const { return rank() < other.rank(); }
};

/// The largest jobs so far. Each source offers its jobs by a bound on their size, greatest first,
/// and stops at the first that cannot win a place.
class Contest {
 public:
  Contest(const state::Snapshot& snapshot, TimeRange range, std::size_t places)
      : snapshot_(snapshot), range_(range), places_(places) {}

  void enter_ended(const std::string& cluster) {
    state::kJobsBySize.scan(
        snapshot_.store, state::kJobsBySize.under(cluster),
        [&](state::Descending<std::int64_t> size, Name job, TimeRange span) {
          if (!has_place_for(rank_of(state::gpu_time_of(size.value), job, cluster))) {
            return false;
          }
          if (span.from < range_.to && span.to >= range_.from) {
            enter({.job = std::string{job}, .cluster = &cluster});
          }
          return true;
        });
  }

  void enter_running(const std::string& cluster) {
    std::vector<std::pair<Rank, const RunningAttempt*>> bounds;
    for_each_running(snapshot_.clusters.at(cluster), [&](const RunningAttempt& running) {
      const GpuTime most = running.allocated_before +
                           goodput::allocated_to(running.account->attempt, accrued(&running));
      if (const Rank bound = rank_of(most, running.job, cluster); has_place_for(bound)) {
        bounds.emplace_back(bound, &running);
      }
    });
    std::ranges::make_heap(bounds, std::greater{});
    for (; !bounds.empty() && has_place_for(bounds.front().first); bounds.pop_back()) {
      std::ranges::pop_heap(bounds, std::greater{});
      const RunningAttempt* const running = bounds.back().second;
      enter({.job = running->job, .cluster = &cluster, .running = running});
    }
  }

  const std::set<Entrant>& winners() const { return winners_; }

 private:
  bool has_place_for(const Rank& rank) const {
    return winners_.size() < places_ || rank < winners_.rbegin()->rank();
  }

  /// The range, up to where a running attempt's tail ends.
  TimeRange accrued(const RunningAttempt* running) const {
    return running == nullptr
               ? range_
               : TimeRange{range_.from,
                           std::min(range_.to,
                                    running->accrues_until(snapshot_.now, snapshot_.site->rules))};
  }

  void enter(Entrant entrant) {
    entrant.accounts = state::load_accounts(snapshot_.store, {*entrant.cluster, entrant.job});
    Ledger without_slices{Ledger::kAllTime, range_};
    for (const auto& account : entrant.accounts) {
      entrant.allocated += goodput::allocated_to(
          account->attempt, accrued(account->attempt.end ? nullptr : entrant.running));
      without_slices.book(*account);
    }
    entrant.of_waits = totals_of_waits(snapshot_.store, {*entrant.cluster, entrant.job}, range_);
    if (entrant.allocated > 0 || entrant.of_waits.queued > 0 ||
        without_slices.sum() != goodput::Totals{}) {
      winners_.insert(std::move(entrant));
    }
    if (winners_.size() > places_) {
      winners_.erase(std::prev(winners_.end()));
    }
  }

  const state::Snapshot& snapshot_;
  const TimeRange range_;
  const std::size_t places_;
  std::set<Entrant> winners_;
};

}  // namespace

LargestJobs largest_jobs(const state::Snapshot& snapshot, const Selection& selection,
                         std::size_t offset) {
  const std::vector<std::string> clusters = clusters_of(snapshot, selection);
  Contest contest{snapshot, selection.range, offset + selection.limit + 1};
  for (const std::string& cluster : clusters) {
    contest.enter_ended(cluster);
    contest.enter_running(cluster);
  }

  LargestJobs page{.has_more = contest.winners().size() > offset + selection.limit};
  for (const Entrant& winner :
       contest.winners() | std::views::drop(offset) | std::views::take(selection.limit)) {
    const StoredJob job{{*winner.cluster, winner.job}, winner.accounts, winner.running};
    JobTotals& listed =
        page.jobs.emplace_back(JobTotals{*winner.cluster, winner.job, winner.of_waits});
    for (const Ledger& ledger : JobFinder{snapshot, *winner.cluster}.ledgers(
             job, Ledger{Ledger::kAllTime, selection.range})) {
      listed.totals += ledger.sum();
    }
  }
  return page;
}

}  // namespace fleetpulse::answers
