#include "daemon/query/ledgers.h"

#include <algorithm>

#include "daemon/query/tails.h"
#include "state/accounts.h"
#include "state/schema.h"
#include "state/waits.h"

namespace fleetpulse::query {

void visit_totals(const pipeline::Snapshot& snapshot, const std::string& cluster,
                  const state::TotalsQuery& query, Duration tail_period,
                  const TotalsVisitor& visit) {
  state::scan_totals(snapshot.store, cluster, query, visit);

  Tails tails{snapshot, cluster, query.detail, {goodput::Ledger{tail_period, query.range}}};
  for_each_running(snapshot.clusters.at(cluster), std::bind_front(&Tails::add, &tails));
  tails.visit([&](std::size_t, Time start, const goodput::Labels& labels,
                  const goodput::Totals& totals) { visit(start, labels, totals); });
}

goodput::Totals totals_of_waits(const state::View& view, state::JobKey key, TimeRange range) {
  goodput::Ledger ledger{goodput::Ledger::kAllTime, range};
  for (const goodput::Wait& wait : state::load_waits(view, key)) {
    ledger.book(goodput::account_of(wait));
  }
  return ledger.sum();
}

JobFinder::JobFinder(const pipeline::Snapshot& snapshot, const std::string& cluster)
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

std::vector<std::string> JobFinder::active_during(TimeRange range) const {
  std::vector<std::string> jobs;
  state::kAttemptsByEnd.scan(snapshot_.store,
                             state::kAttemptsByEnd.starting_at(range.from, cluster_),
                             [&](Time, state::Name job, state::AttemptIndex, Time began) {
                               if (began < range.to) {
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
  if (std::ranges::none_of(job.accounts,
                           [](const auto& one) { return one->attempt.has_marks(); })) {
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

std::vector<goodput::Ledger> JobFinder::ledgers(const StoredJob& job, Duration period,
                                                TimeRange range) const {
  std::vector<goodput::Ledger> ledgers;
  for (const auto& account : job.accounts) {
    ledgers.emplace_back(period, range).book(*account);
  }
  visit_slices(job, range.from, [&](const goodput::Slice& slice, std::size_t index) {
    ledgers[index].book(slice, *job.accounts[index]);
  });
  return ledgers;
}

}  // namespace fleetpulse::query
