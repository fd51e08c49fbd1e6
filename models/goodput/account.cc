#include "models/goodput/account.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/invariant.h"
#include "models/goodput/feed_outages.h"

namespace fleetpulse::goodput {
namespace {

bool is_open(const Attempt& attempt) {
  return !attempt.end || attempt.end->is_presumed;
}

Bucket tail_bucket_of(const Account& account) {
  const Attempt& attempt = account.attempt;
  if (!attempt.has_marks()) {
    return attempt.follows_marks && !attempt.completed() ? Bucket::kStartup : Bucket::kUnreported;
  }
  if (is_open(attempt) || account.is_unreported) {
    return Bucket::kUnreported;
  }
  if (!account.interruptions.empty() && account.interruptions.back().kind == StopKind::kEnd) {
    return Bucket::kRecovery;
  }
  return attempt.end->tail_is_unexplained ? Bucket::kUnreported : Bucket::kShutdown;
}

/// A job that reports no progress is assumed to start up, to checkpoint at intervals, and to lose
/// half an interval if it is stopped.
double assumed_goodput_of(const Account& account, const Rules& rules) {
  const Attempt& attempt = account.attempt;
  const double interval_s = to_seconds(rules.assumed_checkpoint_interval);
  const double cycle_s = interval_s + to_seconds(rules.assumed_checkpoint_cost);
  const double while_training = cycle_s > 0 ? interval_s / cycle_s : 1;
  if (is_open(attempt) || (attempt.has_marks() && !account.is_unreported)) {
    return while_training;
  }
  const double length_s = to_seconds(attempt.end_time() - attempt.start);
  const double wasted_s =
      to_seconds(rules.assumed_startup) + (attempt.completed() ? 0 : interval_s / 2);
  return length_s > wasted_s ? while_training * (length_s - wasted_s) / length_s : 0;
}

/// Silence before an attempt's end is no hang if an outage of the feed explains it.
std::vector<Interruption> interruptions_in(const Account& account,
                                           const reliability::FatalFaults& faults,
                                           const Rules& rules) {
  const std::optional<Ending>& end = account.attempt.end;
  if (end && end->hung && !account.outages.empty()) {
    const TimeRange tail{end->tail.front().from, end->stop.time};
    if (tail.to - tail.from - time_unknown(tail, account.outages) <= rules.long_tail) {
      Attempt unheard = account.attempt;
      unheard.end->hung = false;
      return interruptions_of(unheard, faults, rules);
    }
  }
  return interruptions_of(account.attempt, faults, rules);
}

Account assess(Attempt attempt, const reliability::FatalFaults& faults,
               std::span<const TimeRange> outages, const Rules& rules) {
  Account account{.attempt = std::move(attempt)};
  if (account.attempt.has_marks() || account.attempt.follows_marks) {
    const std::span own =
        outages_during({account.attempt.start, account.attempt.end_time()}, outages);
    account.outages.assign(own.begin(), own.end());
  }
  account.interruptions = interruptions_in(account, faults, rules);
  if (account.attempt.end && account.attempt.end->is_presumed) {
    std::erase_if(account.interruptions,
                  [](const Interruption& each) { return each.kind == StopKind::kEnd; });
  }
  account.is_unreported = account.attempt.completed() && !account.attempt.step_rose;
  account.tail_bucket = tail_bucket_of(account);
  account.assumed_goodput = assumed_goodput_of(account, rules);
  return account;
}

/// Whether one of `earlier`, the attempts just before a new one, already has this fault to blame.
bool is_blamed_in(std::span<const std::shared_ptr<const Account>> earlier,
                  const reliability::FaultId& fault, const Rules& rules) {
  for (const auto& account : earlier | std::views::reverse) {
    if (account->attempt.end_time() + rules.blame_after_stop < fault.time) {
      break;
    }
    if (std::ranges::any_of(account->interruptions,
                            [&](const Interruption& each) { return each.fault == fault; })) {
      return true;
    }
  }
  return false;
}

void mark_repeats(std::span<const std::shared_ptr<const Account>> earlier,
                  std::span<Account> accounts, const Rules& rules) {
  std::set<reliability::FaultId> blamed;
  for (Account& account : accounts) {
    for (Interruption& interruption : account.interruptions) {
      interruption.repeat =
          interruption.fault && (!blamed.insert(*interruption.fault).second ||
                                 is_blamed_in(earlier, *interruption.fault, rules));
    }
  }
}

void find_losses(Account& account) {
  account.losses = losses_of(account.attempt, lower_cut(account.cut_in_job, account.cut_in_run));
}

Amendment replace(Accounts& accounts, std::size_t index, Account account) {
  Amendment amendment{index, accounts[index], std::make_shared<const Account>(std::move(account))};
  accounts[index] = amendment.after;
  return amendment;
}

}  // namespace

Labels Account::labels() const {
  const Descriptors& job = attempt.descriptors;
  return {job.hardware, job.job_class, job.team, job.user};
}

Account account_of(Wait wait) {
  Account account{.attempt = {.start = wait.to, .waiting_since = wait.from}, .is_only_wait = true};
  Attempt& attempt = account.attempt;
  attempt.sizes = {{wait.to, wait.descriptors.gpus.value_or(0)}};
  attempt.placements = {{.from = wait.to}};
  attempt.end = Ending{.stop = {.time = wait.to, .until = wait.to}, .state = wait.state};
  attempt.descriptors = std::move(wait.descriptors);
  return account;
}

std::size_t account_at(const Accounts& accounts, Time time) {
  const auto after = std::ranges::upper_bound(
      accounts, time, {}, [](const auto& account) { return account->attempt.start; });
  return after == accounts.begin() ? 0 : static_cast<std::size_t>(after - accounts.begin()) - 1;
}

std::vector<Amendment> settle(Accounts& accounts, std::size_t first, std::vector<Attempt> attempts,
                              const reliability::FatalFaults& faults,
                              std::span<const TimeRange> outages, const Rules& rules) {
  invariant(first <= accounts.size(), "a job's accounts have no gap");
  std::vector<Account> assessed;
  assessed.reserve(attempts.size());
  for (Attempt& attempt : attempts) {
    assessed.push_back(assess(std::move(attempt), faults, outages, rules));
  }
  mark_repeats(std::span{accounts}.first(first), assessed, rules);

  std::vector<Amendment> amendments;
  const std::size_t count = first + assessed.size();
  for (; accounts.size() > count; accounts.pop_back()) {
    amendments.push_back({accounts.size() - 1, accounts.back(), nullptr});
  }
  accounts.resize(count);

  Cut cut;
  for (std::size_t index = count; index-- > 0;) {
    const Account* const before = accounts[index].get();
    if (index < first && before->cut_in_job == cut) {
      break;
    }
    Account account = index < first ? Account{*before} : std::move(assessed[index - first]);
    account.cut_in_job = cut;
    // `cut_by_run` is called later, so keep the last cut that it set.
    if (before != nullptr && before->attempt.descriptors.run == account.attempt.descriptors.run) {
      account.cut_in_run = before->cut_in_run;
    }
    find_losses(account);
    cut = account.attempt.opens_timeline ? Cut{} : link_of(account.attempt).cut_before(cut);
    if (before == nullptr || *before != account) {
      amendments.push_back(replace(accounts, index, std::move(account)));
    }
  }
  return amendments;
}

Amendment cut_by_run(Accounts& accounts, std::size_t index, Cut cut) {
  Account account = *accounts[index];
  account.cut_in_run = cut;
  find_losses(account);
  return replace(accounts, index, std::move(account));
}

}  // namespace fleetpulse::goodput
