#include "state/tables/accounts.h"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "models/gpu_memory_error.h"
#include "state/tables/node_uses.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

using goodput::Account;
using goodput::Attempt;

/// Every index row of one attempt, except those by node. `account` may be null.
EncodedRows index_rows(JobKey key, AttemptIndex index, const Account* account) {
  EncodedRows rows;
  if (account == nullptr) {
    return rows;
  }
  const Attempt& attempt = account->attempt;
  rows.emplace_back(kAttemptsByEnd.key(key.cluster, attempt.end_time(), key.job, index),
                    encode(start_of_wait(attempt)));
  if (attempt.is_misdated) {
    rows.emplace_back(kMisdatedAttempts.key(key.cluster, attempt.end_time(), key.job, index),
                      encode(attempt.start));
  }
  if (const std::string& run = attempt.descriptors.run; !run.empty()) {
    rows.emplace_back(kAttemptsByRun.key(key.cluster, run, key.job, index),
                      encode(RunLink{goodput::link_of(attempt), account->cut_in_run}));
  }
  if (const auto sample = final_sample_of(key, account); sample && sample->is_informative()) {
    rows.emplace_back(kSamples.key(key.cluster, {sample->time}, key.job, index), encode(*sample));
  }
  return rows;
}

EncodedRows node_rows(JobKey key, AttemptIndex index, const Account* account) {
  return account == nullptr ? EncodedRows{}
                            : node_use_rows(key.cluster, key.job, index, account->attempt);
}

/// Saves building a row for each of thousands of nodes when only the attempt's blame has changed.
bool have_same_node_rows(const Account* before, const Account* after) {
  return before != nullptr && after != nullptr &&
         before->attempt.placements == after->attempt.placements &&
         before->attempt.stops == after->attempt.stops &&
         before->attempt.end_time() == after->attempt.end_time() &&
         (!after->attempt.end || before->attempt.end->stop.node == after->attempt.end->stop.node);
}

}  // namespace

goodput::Accounts load_accounts(const View& view, JobKey key) {
  goodput::Accounts accounts;
  kAccounts.scan(view, kAccounts.under(key.cluster, key.job),
                 [&](Name, AttemptIndex, Account&& account) {
                   accounts.push_back(std::make_shared<const Account>(std::move(account)));
                 });
  return accounts;
}

void store_amendment(Store& store, JobKey key, const goodput::Amendment& amendment) {
  const auto index = AttemptIndex{static_cast<std::int64_t>(amendment.index)};
  const Account* const before = amendment.before.get();
  const Account* const after = amendment.after.get();
  if (after != nullptr) {
    kAccounts.put(store, key.cluster, key.job, index, *after);
  } else {
    kAccounts.erase(store, key.cluster, key.job, index);
  }
  replace_rows(store, index_rows(key, index, before), index_rows(key, index, after));
  if (!have_same_node_rows(before, after)) {
    replace_rows(store, node_rows(key, index, before), node_rows(key, index, after));
  }
}

std::optional<throughput::Sample> sample_of(JobKey key, const Attempt& attempt, Time time,
                                            std::optional<double> throughput) {
  if (!(attempt.descriptors.gpus > 0)) {
    return std::nullopt;
  }
  const Time submitted = start_of_wait(attempt);
  return throughput::Sample{
      .cluster = std::string{key.cluster},
      .job = std::string{key.job},
      .time = time,
      .descriptors = attempt.descriptors,
      .throughput = throughput.value_or(0),
      .waited = attempt.start - submitted,
      .ran = time - attempt.start,
      .state = attempt.end ? attempt.end->state : EndState::kUnknown,
      .out_of_gpu_memory = attempt.end && is_gpu_memory_error(attempt.end->reason),
      .gpu_watts = attempt.end ? attempt.end->gpu_watts : std::nullopt};
}

std::optional<throughput::Sample> final_sample_of(JobKey key, const Account* account) {
  if (account == nullptr || !account->attempt.end) {
    return std::nullopt;
  }
  const Attempt& attempt = account->attempt;
  return sample_of(key, attempt, attempt.end_time(), attempt.end->throughput);
}

std::int64_t size_key_of(goodput::GpuTime allocated) {
  const goodput::GpuTime unit = gpu_time_of(1);
  return static_cast<std::int64_t>(std::min<goodput::GpuTime>(
      (allocated + unit - 1) / unit, std::numeric_limits<std::int64_t>::max()));
}

goodput::GpuTime gpu_time_of(std::int64_t size_key) {
  return goodput::gpu_time(1, Duration{size_key});
}

}  // namespace fleetpulse::state
