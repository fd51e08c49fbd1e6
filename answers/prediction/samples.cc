#include "answers/prediction/samples.h"

#include <algorithm>

#include "models/goodput/running_attempt.h"
#include "state/tables/accounts.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {

std::vector<throughput::Sample> newest_samples(const state::Snapshot& snapshot,
                                               std::size_t max_rows) {
  using throughput::Sample;
  std::vector<Sample> samples;  // Newest first.
  for (const auto& [cluster, unused] : snapshot.clusters) {
    const std::size_t others = samples.size();
    const Time oldest_wanted =
        others > 0 && others == max_rows ? samples.back().time : kDistantPast;
    state::kSamples.scan(snapshot.store, state::kSamples.under(cluster),
                         [&](auto, state::Name, state::AttemptIndex, Sample&& sample) {
                           if (samples.size() - others == max_rows || sample.time < oldest_wanted) {
                             return false;
                           }
                           samples.push_back(std::move(sample));
                           return true;
                         });
    std::ranges::inplace_merge(samples, samples.begin() + static_cast<std::ptrdiff_t>(others),
                               std::greater{}, &Sample::time);
    samples.resize(std::min(samples.size(), max_rows));
  }
  std::ranges::reverse(samples);
  return samples;
}

std::vector<throughput::Sample> running_samples(const state::Snapshot& snapshot) {
  std::vector<throughput::Sample> samples;
  for (const auto& [cluster, known] : snapshot.clusters) {
    for (const auto& running : known.running) {
      auto sample = state::sample_of({cluster, running->job}, running->account->attempt,
                                     running->last_event, running->throughput);
      if (sample && running->throughput) {
        samples.push_back(*std::move(sample));
      }
    }
  }
  return samples;
}

std::vector<throughput::Sample> all_attempts(const state::Snapshot& snapshot) {
  std::vector<throughput::Sample> samples;
  for (const auto& entry : snapshot.clusters) {
    const std::string& cluster = entry.first;
    const auto add = [&](state::Name job, state::AttemptIndex, const goodput::Account& account) {
      const Time now = std::max(snapshot.now, account.attempt.start);
      if (auto sample = account.attempt.end
                            ? state::final_sample_of({cluster, job}, &account)
                            : state::sample_of({cluster, job}, account.attempt, now, {})) {
        samples.push_back(*std::move(sample));
      }
    };
    state::kAccounts.scan(snapshot.store, state::kAccounts.under(cluster), add);
  }
  return samples;
}

}  // namespace fleetpulse::answers
