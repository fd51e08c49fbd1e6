#include "answers/goodput/ledgers.h"

#include <algorithm>
#include <memory>
#include <ranges>
#include <utility>

#include "answers/goodput/job_rows.h"
#include "answers/goodput/tails.h"
#include "state/tables/accounts.h"
#include "state/tables/long_totals.h"
#include "state/tables/schema.h"
#include "state/tables/waits.h"

namespace fleetpulse::answers {
namespace {

bool has_slices(const StoredJob& job) {
  return std::ranges::any_of(job.accounts,
                             [](const auto& one) { return one->attempt.has_marks(); });
}

/// A copy of `blank` for each of the job's accounts, with all but the slices booked.
std::vector<goodput::Ledger> open_ledgers(const StoredJob& job, const goodput::Ledger& blank) {
  std::vector<goodput::Ledger> ledgers;
  for (const auto& account : job.accounts) {
    ledgers.emplace_back(blank).book(*account);
  }
  return ledgers;
}

struct BookedJob {
  StoredJob job;
  std::vector<goodput::Ledger> ledgers;
  bool is_whole = false;  ///< No slice is left to book.
};

/// What `load` and `ledgers` give for each of `names`, which are sorted, with far fewer seeks.
std::vector<BookedJob> book_jobs(const state::View& view, state::Name cluster,
                                 const JobFinder& finder, std::span<const std::string> names,
                                 const goodput::Ledger& blank) {
  std::vector<BookedJob> all;
  all.reserve(names.size());
  for (const std::string& name : names) {
    all.push_back({.job = {.key = {cluster, name}, .running = finder.running(name)}});
  }
  scan_jobs(view, state::kAccounts, cluster, names, [&](std::size_t at, auto, const auto& decode) {
    all[at].job.accounts.push_back(std::make_shared<const goodput::Account>(decode()));
    return true;
  });
  for (BookedJob& each : all) {
    each.ledgers = open_ledgers(each.job, blank);
    each.is_whole = !has_slices(each.job);
  }
  const auto book_chunk = [&](std::size_t at, state::ChunkId chunk, const auto& decode) {
    auto& [job, ledgers, is_whole] = all[at];
    if (is_whole || job.running != nullptr) {
      return false;
    }
    is_whole = chunk.value == kDistantPast;
    const std::vector<goodput::Slice> slices = decode();
    for (const goodput::Slice& slice : slices | std::views::reverse) {
      if (slice.to <= blank.range().from) {
        is_whole = true;
        break;
      }
      const std::size_t index = goodput::account_at(job.accounts, slice.from);
      ledgers[index].book(slice, *job.accounts[index]);
    }
    return !is_whole;
  };
  scan_jobs(view, state::kSlices, cluster, names, book_chunk);
  // Running jobs and sealed ones have slices outside that table.
  for (BookedJob& each : all) {
    if (!each.is_whole || each.job.running != nullptr) {
      each.ledgers = finder.ledgers(each.job, blank);
    }
  }
  return all;
}

}  // namespace

std::vector<TimeRange> parts_of(TimeRange range, std::span<const Time> cuts) {
  std::vector<TimeRange> parts;
  for (const Time cut : cuts) {
    if (range.from < cut && cut < range.to) {
      parts.push_back({std::exchange(range.from, cut), cut});
    }
  }
  if (!range.empty()) {
    parts.push_back(range);
  }
  return parts;
}

StoredAndRagged::StoredAndRagged(std::span<const TimeRange> parts, Duration period) {
  for (const TimeRange part : parts) {
    TimeRange whole{ceil_to(part.from, period), floor_to(part.to, period)};
    if (whole.empty()) {
      whole = {part.to, part.to};
    } else {
      stored.push_back(whole);
    }
    for (const TimeRange end : {TimeRange{part.from, whole.from}, TimeRange{whole.to, part.to}}) {
      if (!end.empty()) {
        ragged.push_back(end);
      }
    }
  }
}

TimeRange stored_hours(const state::Snapshot& snapshot, const std::string& cluster) {
  const state::ClusterInfo& info = snapshot.clusters.at(cluster).info;
  return {floor_to(std::min(snapshot.now, info.first_time), kHour),
          floor_to(std::max(snapshot.now, info.last_time()), kHour) + kHour};
}

TimeRange widened(const state::Snapshot& snapshot, const std::string& cluster, TimeRange range) {
  const TimeRange stored = stored_hours(snapshot, cluster);
  return {range.from <= stored.from ? floor_to(range.from, kDay) : range.from,
          range.to >= stored.to ? ceil_to(range.to, kDay) : range.to};
}

void visit_totals(const state::Snapshot& snapshot, const std::string& cluster,
                  const state::TotalsQuery& query, Duration tail_period, const TotalsVisitor& visit,
                  std::span<const Time> cuts) {
  const StoredAndRagged parts{parts_of(widened(snapshot, cluster, query.range), cuts),
                              query.detail == state::Detail::kUser ? kDay : kHour};
  state::TotalsQuery of_part = query;
  for (const TimeRange part : parts.stored) {
    of_part.range = part;
    state::scan_totals(snapshot.store, cluster, of_part, visit);
  }
  visit_unstored_totals(snapshot, cluster, parts, query.detail, tail_period, visit);
}

void visit_totals_by_user(const state::Snapshot& snapshot, const std::string& cluster,
                          TimeRange range, const TotalsVisitor& visit) {
  const TimeRange stored = stored_hours(snapshot, cluster);
  range = {range.from <= stored.from ? floor_to(range.from, state::kLongPeriod) : range.from,
           range.to >= stored.to ? ceil_to(range.to, state::kLongPeriod) : range.to};
  const StoredAndRagged days{parts_of(range, {}), kDay};
  const StoredAndRagged periods{days.stored, state::kLongPeriod};
  goodput::Labels labels;
  for (const TimeRange part : periods.stored) {
    state::kLongTotalsByUser.scan(snapshot.store, state::kLongTotalsByUser.during(cluster, part),
                                  [&](Time start, state::Name user, const goodput::Totals& totals) {
                                    labels.user = user;
                                    visit(start, labels, totals);
                                  });
  }
  for (const TimeRange part : periods.ragged) {
    state::scan_totals(snapshot.store, cluster, {.range = part, .detail = state::Detail::kUser},
                       visit);
  }
  visit_unstored_totals(snapshot, cluster, days, state::Detail::kUser, goodput::Ledger::kAllTime,
                        visit);
}

void visit_unstored_totals(const state::Snapshot& snapshot, const std::string& cluster,
                           const StoredAndRagged& parts, state::Detail detail, Duration period,
                           const TotalsVisitor& visit) {
  Tails tails{snapshot, cluster, detail, {goodput::Ledger::of_parts(parts.stored, period)}};
  for_each_running(snapshot.clusters.at(cluster), std::bind_front(&Tails::add, &tails));
  tails.visit([&](std::size_t, Time start, const goodput::Labels& labels,
                  const goodput::Totals& totals) { visit(start, labels, totals); });

  JobFinder{snapshot, cluster}.visit_attempts(
      parts.ragged, period,
      [&](std::string_view, const goodput::Account& account, Time start,
          const goodput::Totals& totals) { visit(start, account.labels(), totals); });
}

goodput::Totals totals_of_waits(const state::View& view, state::JobKey key) {
  goodput::Ledger ledger{goodput::Ledger::kAllTime};
  for (const goodput::Wait& wait : state::load_waits(view, key)) {
    ledger.book(goodput::account_of(wait));
  }
  return ledger.sum();
}

JobFinder::JobFinder(const state::Snapshot& snapshot, const std::string& cluster)
    : snapshot_(snapshot), cluster_(cluster) {}

const goodput::RunningAttempt* JobFinder::running(std::string_view job) const {
  if (running_.empty()) {
    const auto& attempts = snapshot_.clusters.at(cluster_).running;
    running_.reserve(attempts.size());
    for (const auto& attempt : attempts) {
      running_.emplace(attempt->job, attempt.get());
    }
  }
  const auto found = running_.find(job);
  return found == running_.end() ? nullptr : found->second;
}

StoredJob JobFinder::load(std::string_view job) const {
  const state::JobKey key{cluster_, job};
  if (!state::is_name(job)) {
    return {key};
  }
  return {key, state::load_accounts(snapshot_.store, key), running(job)};
}

std::vector<std::string> JobFinder::active_during(std::span<const TimeRange> parts) const {
  std::vector<std::string> jobs;
  if (parts.empty()) {
    return jobs;
  }
  state::kAttemptsByEnd.scan(
      snapshot_.store, state::kAttemptsByEnd.starting_at(parts.front().from, cluster_),
      [&](Time end, state::Name job, state::AttemptIndex, Time began) {
        const auto part = std::ranges::upper_bound(parts, began, {}, &TimeRange::to);
        if (part != parts.end() && part->from <= end) {
          jobs.emplace_back(job);
        }
      });
  std::ranges::sort(jobs);
  jobs.erase(std::ranges::unique(jobs).begin(), jobs.end());
  return jobs;
}

void JobFinder::visit_slices(
    const StoredJob& job, Time from,
    const std::function<void(const goodput::Slice&, std::size_t)>& visit) const {
  if (job.running != nullptr) {
    for (const goodput::Slice& slice : job.running->tail(
             snapshot_.now, snapshot_.site->rules, snapshot_.clusters.at(cluster_).info.silence)) {
      visit(slice, job.accounts.size() - 1);
    }
  }
  if (!has_slices(job)) {
    return;
  }
  state::walk_slices_back(snapshot_.store, job.key, [&](const goodput::Slice& slice) {
    if (slice.to <= from) {
      return false;
    }
    visit(slice, goodput::account_at(job.accounts, slice.from));
    return true;
  });
}

std::vector<goodput::Ledger> JobFinder::ledgers(const StoredJob& job,
                                                const goodput::Ledger& blank) const {
  std::vector<goodput::Ledger> ledgers = open_ledgers(job, blank);
  visit_slices(job, blank.range().from, [&](const goodput::Slice& slice, std::size_t index) {
    ledgers[index].book(slice, *job.accounts[index]);
  });
  return ledgers;
}

void JobFinder::visit_attempts(std::span<const TimeRange> parts, Duration period,
                               const AttemptVisitor& visit,
                               const std::optional<std::string>& only_job) const {
  if (parts.empty()) {
    return;
  }
  const auto blank = goodput::Ledger::of_parts(parts, period);
  const auto visit_periods = [&](std::string_view job, const goodput::Account& account,
                                 const goodput::Ledger& ledger) {
    for (const auto& [start, totals] : ledger.periods()) {
      visit(job, account, start, totals);
    }
  };
  std::vector<std::string> names = only_job ? std::vector{*only_job} : active_during(parts);
  std::erase_if(names, [](const std::string& name) { return !state::is_name(name); });
  for (std::size_t first = 0; first < names.size(); first += kJobsInBatch) {
    const auto batch =
        std::span{names}.subspan(first, std::min(kJobsInBatch, names.size() - first));
    for (const BookedJob& each : book_jobs(snapshot_.store, cluster_, *this, batch, blank)) {
      for (std::size_t index = 0; index < each.ledgers.size(); ++index) {
        visit_periods(each.job.key.job, *each.job.accounts[index], each.ledgers[index]);
      }
    }
  }
  const auto visit_wait = [&](state::Name job, goodput::Wait&& wait) {
    const goodput::Account account = goodput::account_of(std::move(wait));
    goodput::Ledger ledger = blank;
    ledger.book(account);
    visit_periods(job, account, ledger);
  };
  if (!only_job) {
    state::visit_waits(snapshot_.store, cluster_, blank.range(), visit_wait);
  } else if (!names.empty()) {
    for (goodput::Wait& wait : state::load_waits(snapshot_.store, {cluster_, *only_job})) {
      visit_wait(*only_job, std::move(wait));
    }
  }
}

}  // namespace fleetpulse::answers
