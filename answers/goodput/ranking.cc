#include "answers/goodput/ranking.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <map>
#include <memory>
#include <tuple>

#include "answers/goodput/ledgers.h"
#include "answers/goodput/tails.h"
#include "answers/selection.h"
#include "models/goodput/allocation.h"
#include "state/tables/accounts.h"
#include "state/tables/long_totals.h"
#include "state/tables/outlines.h"
#include "state/tables/schema.h"
#include "state/tables/waits.h"

namespace fleetpulse::answers {
namespace {

using goodput::Account;
using goodput::GpuTime;
using goodput::Ledger;
using goodput::RunningAttempt;
using state::Name;

constexpr std::size_t kIndexRowsInBatch = 256;
constexpr std::size_t kMostGroupsHeld = 2000;
/// A page this long takes much of the index by size, which is wasted if few attempts are in range.
constexpr std::size_t kLongPage = 1000;
constexpr std::size_t kFewAttempts = 30'000;

struct Candidate {
  enum class Size : std::uint8_t {
    kExact,
    kAtMost,
    kAtMostOfRest,  ///< It stands for the rows of the index by size from this one on.
  };

  GpuTime allocated = 0;
  std::string name;
  std::size_t cluster = 0;
  Size size = Size::kAtMost;

  /// The greatest is listed first.
  bool operator<(const Candidate& other) const {
    return std::tie(allocated, other.name, other.cluster) <
           std::tie(other.allocated, name, cluster);
  }
};

/// Reads one cluster's jobs, or its runs. The empty name is that of the attempts without a run.
class GroupReader {
 public:
  GroupReader(const state::Snapshot& snapshot, std::string cluster, TimeRange range, bool is_by_run)
      : snapshot_(snapshot),
        cluster_(std::move(cluster)),
        range_(range),
        is_by_run_(is_by_run),
        finder_(snapshot, cluster_) {}

  /// Whether few attempts have ended since the range began, or are open.
  bool has_few_attempts() const {
    std::size_t attempts = 0;
    state::kAttemptsByEnd.scan_keys(snapshot_.store,
                                    state::kAttemptsByEnd.starting_at(range_.from, cluster_),
                                    [&](auto...) { return ++attempts < kFewAttempts; });
    return attempts < kFewAttempts;
  }

  /// The allocated time of every group, without the index by size.
  std::map<std::string, GpuTime> measure_all() {
    std::map<std::string, GpuTime> groups;
    const auto add = [&](Name job, const Account& account, Time, const goodput::Totals& totals) {
      const std::string name{is_by_run_ ? Name{account.attempt.descriptors.run} : job};
      if (totals != goodput::Totals{}) {
        groups[name] += totals.allocated;
      }
    };
    finder_.visit_attempts(parts_of(range_, {}), Ledger::kAllTime, add);
    if (is_by_run_) {
      without_run_ = totals_without_run();
    }
    return groups;
  }

  /// Calls `offer(name, at most)` for each group that the index by size does not give a bound for.
  template <class Offer>
  void offer_running(Offer offer) {
    for_each_running(snapshot_.clusters.at(cluster_), [&](const RunningAttempt& running) {
      const goodput::Attempt& attempt = running.account->attempt;
      const GpuTime open = goodput::allocated_to(attempt, accrued(&running));
      if (!is_by_run_) {
        offer(running.job, running.allocated_before + open);
      } else if (!attempt.descriptors.run.empty()) {
        running_runs_[attempt.descriptors.run] += open;
      }
    });
    for (const auto& [run, open] : running_runs_) {
      offer(run,
            open + state::kRunOutlines.get_or_default(snapshot_.store, cluster_, run).allocated);
    }
    if (is_by_run_) {
      without_run_ = totals_without_run();
      offer("", without_run_.allocated);
    }
  }

  /// Calls `offer(name, at most, size)` for some rows of the index from `first` on, and for the
  /// rest as one.
  template <class Offer>
  void offer_ended(const Candidate& first, Offer offer) const {
    const auto& index = is_by_run_ ? state::kRunsBySize : state::kJobsBySize;
    const state::KeyRange rows{
        index.key(cluster_, {state::size_key_of(first.allocated)}, first.name),
        index.under(cluster_).to};
    std::size_t read = 0;
    index.scan(
        snapshot_.store, rows,
        [&](state::Descending<std::int64_t> size, Name name, TimeRange span) {
          if (++read > kIndexRowsInBatch) {
            offer(name, state::gpu_time_of(size.value), Candidate::Size::kAtMostOfRest);
            return false;
          }
          if (span.from < range_.to && span.to >= range_.from && !running_runs_.contains(name)) {
            offer(name, state::gpu_time_of(size.value), Candidate::Size::kAtMost);
          }
          return true;
        });
  }

  /// The group's allocated time, which takes no slices. Absent if it did nothing in the range.
  std::optional<GpuTime> measure(const std::string& name) {
    if (is_by_run_ && name.empty()) {
      return without_run_ == goodput::Totals{} ? std::nullopt
                                               : std::optional{without_run_.allocated};
    }
    GpuTime allocated = 0;
    Ledger without_slices{Ledger::kAllTime, range_};
    for (const std::string& job : jobs_of(name)) {
      load(job);
      for (const auto& account : job_.accounts) {
        if (belongs(*account, name)) {
          allocated += goodput::allocated_to(
              account->attempt, accrued(account->attempt.end ? nullptr : job_.running));
          without_slices.book(*account);
        }
      }
      book_waits(name, without_slices);
    }
    return allocated > 0 || without_slices.sum() != goodput::Totals{} ? std::optional{allocated}
                                                                      : std::nullopt;
  }

  Group group(const std::string& name) {
    Group group{.cluster = cluster_, .figures = {.range = range_}};
    Figures& figures = group.figures;
    const std::vector parts = parts_of(range_, {});
    const auto add_usage = [&](const UsageEntry& entry) {
      if (belongs(entry.account, name)) {
        figures.usage += entry.usage;
        entry.usage.correct_estimate(figures.totals);
      }
    };
    if (is_by_run_ && name.empty()) {
      figures.totals = without_run_;
      visit_usage(snapshot_, cluster_, parts, add_usage);
      return group;
    }
    group.key = name;
    Ledger of_waits{Ledger::kAllTime, range_};
    for (const std::string& job : jobs_of(name)) {
      load(job);
      const std::vector ledgers = finder_.ledgers(job_, Ledger{Ledger::kAllTime, range_});
      for (std::size_t index = 0; index < ledgers.size(); ++index) {
        if (belongs(*job_.accounts[index], name)) {
          figures.totals += ledgers[index].sum();
        }
      }
      book_waits(name, of_waits);
      visit_job_usage(snapshot_, finder_, job_, parts, add_usage);
    }
    figures.totals += of_waits.sum();
    return group;
  }

 private:
  /// The range, up to where a running attempt's tail ends.
  TimeRange accrued(const RunningAttempt* running) const {
    return running == nullptr
               ? range_
               : TimeRange{range_.from,
                           std::min(range_.to,
                                    running->accrues_until(snapshot_.now, snapshot_.site->rules))};
  }

  std::vector<std::string> jobs_of(const std::string& name) const {
    return is_by_run_ ? state::jobs_of_run(snapshot_.store, cluster_, name, range_.from)
                      : std::vector{name};
  }

  bool belongs(const Account& account, const std::string& name) const {
    return !is_by_run_ || account.attempt.descriptors.run == name;
  }

  /// A job is mostly listed just after it is measured, so the last one is kept.
  void load(const std::string& job) {
    if (job != job_name_) {
      job_name_ = job;
      job_ = finder_.load(job_name_);
      waits_ = state::load_waits(snapshot_.store, job_.key);
    }
  }

  void book_waits(const std::string& name, Ledger& ledger) const {
    for (const goodput::Wait& wait : waits_) {
      if (const Account account = goodput::account_of(wait); belongs(account, name)) {
        ledger.book(account);
      }
    }
  }

  goodput::Totals totals_without_run() const {
    const StoredAndRagged parts{parts_of(widened(snapshot_, cluster_, range_), {}), kDay};
    goodput::Totals sum;
    for (const TimeRange days : parts.stored) {
      state::kDailyTotalsWithoutRun.scan(
          snapshot_.store, state::kDailyTotalsWithoutRun.during(cluster_, days),
          [&](Time, const goodput::Totals& totals) { sum += totals; });
    }
    Tails tails{snapshot_, cluster_, state::Detail::kClass, {Ledger::of_parts(parts.stored)}};
    for_each_running(snapshot_.clusters.at(cluster_), [&](const RunningAttempt& running) {
      if (belongs(*running.account, "")) {
        tails.add(running);
      }
    });
    tails.visit([&](std::size_t, Time, const goodput::Labels&, const goodput::Totals& totals) {
      sum += totals;
    });
    finder_.visit_attempts(parts.ragged, Ledger::kAllTime,
                           [&](Name, const Account& account, Time, const goodput::Totals& totals) {
                             if (belongs(account, "")) {
                               sum += totals;
                             }
                           });
    return sum;
  }

  const state::Snapshot& snapshot_;
  const std::string cluster_;
  const TimeRange range_;
  const bool is_by_run_;
  const JobFinder finder_;
  absl::flat_hash_map<Name, GpuTime> running_runs_;  // With the time of their open attempts.
  goodput::Totals without_run_;
  std::string job_name_;
  StoredJob job_;
  std::vector<goodput::Wait> waits_;
};

/// Gives groups in order. One is measured only once its upper bound is the greatest left, so memory
/// grows with the groups that run or reach past an end of the range, and not with the rest.
class Ranking {
 public:
  Ranking(const state::Snapshot& snapshot, const ReportQuery& query, TimeRange range) {
    for (const std::string& cluster : clusters_of(snapshot, {query.cluster})) {
      const std::size_t position = readers_.size();
      GroupReader& reader =
          readers_.emplace_back(snapshot, cluster, range, query.by == GroupBy::kRun);
      if (query.limit.value_or(kLongPage) >= kLongPage && reader.has_few_attempts()) {
        for (const auto& [name, allocated] : reader.measure_all()) {
          heap_.push_back({allocated, name, position, Candidate::Size::kExact});
        }
        continue;
      }
      reader.offer_running(
          [&](Name name, GpuTime most) { heap_.push_back({most, std::string{name}, position}); });
      heap_.push_back({state::gpu_time_of(std::numeric_limits<std::int64_t>::max()), "", position,
                       Candidate::Size::kAtMostOfRest});
    }
    std::ranges::make_heap(heap_, std::less{});
    skip(query.offset);
  }

  std::optional<Group> next() {
    const std::optional<Candidate> found = take_greatest();
    return found ? std::optional{readers_[found->cluster].group(found->name)} : std::nullopt;
  }

  /// Returns whether there were so many.
  bool skip(std::size_t groups) {
    while (groups > 0 && take_greatest()) {
      --groups;
    }
    return groups == 0;
  }

 private:
  std::optional<Candidate> take_greatest() {
    while (!heap_.empty()) {
      std::ranges::pop_heap(heap_, std::less{});
      Candidate top = std::move(heap_.back());
      heap_.pop_back();
      if (top.size == Candidate::Size::kExact) {
        return top;
      }
      const auto offer = [&](Name name, GpuTime allocated, Candidate::Size size) {
        heap_.push_back({allocated, std::string{name}, top.cluster, size});
        std::ranges::push_heap(heap_, std::less{});
      };
      GroupReader& reader = readers_[top.cluster];
      if (top.size == Candidate::Size::kAtMostOfRest) {
        reader.offer_ended(top, offer);
      } else if (const std::optional allocated = reader.measure(top.name)) {
        offer(top.name, *allocated, Candidate::Size::kExact);
      }
    }
    return std::nullopt;
  }

  std::deque<GroupReader> readers_;  // In order of cluster. A reader cannot be moved.
  std::vector<Candidate> heap_;
};

}  // namespace

RankedGroups rank_groups(const state::Snapshot& snapshot, const ReportQuery& query,
                         TimeRange range) {
  const std::size_t limit = query.limit.value_or(std::numeric_limits<std::size_t>::max());
  const auto ranking = std::make_shared<Ranking>(snapshot, query, range);
  RankedGroups page;
  if (query.may_defer_groups && limit > kMostGroupsHeld) {
    page.later_groups = [ranking, left = limit]() mutable {
      return left-- > 0 ? ranking->next() : std::nullopt;
    };
    // The notes say whether more follow, and come before the groups.
    page.has_more = query.limit && Ranking{snapshot, query, range}.skip(limit + 1);
    return page;
  }
  while (page.groups.size() < limit) {
    std::optional<Group> group = ranking->next();
    if (!group) {
      break;
    }
    page.groups.push_back(*std::move(group));
  }
  page.has_more = ranking->skip(1);
  return page;
}

}  // namespace fleetpulse::answers
