#include "daemon/query/ledgers.h"

#include <algorithm>
#include <map>

#include "models/goodput/running_attempt.h"
#include "state/accounts.h"
#include "state/schema.h"

namespace fleetpulse::query {

void visit_totals(const pipeline::Snapshot& snapshot, const std::string& cluster,
                  const state::TotalsQuery& query, Duration tail_period,
                  const TotalsVisitor& visit) {
  state::scan_totals(snapshot.store, cluster, query, visit);

  std::map<goodput::Labels, goodput::Ledger> tails;
  for (const auto& running : snapshot.clusters.at(cluster).running) {
    const Descriptors& job = running->account->attempt.descriptors;
    auto labels = query.needs_people ? running->account->labels()
                                     : goodput::Labels{job.hardware, job.job_class};
    auto& ledger = tails.try_emplace(std::move(labels), tail_period, query.range).first->second;
    for (const goodput::Slice& slice : running->tail(snapshot.now, snapshot.site->rules)) {
      ledger.book(slice, *running->account);
    }
  }
  for (const auto& [labels, ledger] : tails) {
    for (const auto& [start, totals] : ledger.periods()) {
      visit(start, labels, totals);
    }
  }
}

JobFinder::JobFinder(const pipeline::Snapshot& snapshot, const std::string& cluster)
    : snapshot_(snapshot), cluster_(cluster) {
  const auto& attempts = snapshot.clusters.at(cluster).running;
  running_.reserve(attempts.size());
  for (const auto& attempt : attempts) {
    running_.emplace(attempt->job, attempt.get());
  }
}

const goodput::RunningAttempt* JobFinder::running(std::string_view job) const {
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
    for (const goodput::Slice& slice : job.running->tail(snapshot_.now, snapshot_.site->rules)) {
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
