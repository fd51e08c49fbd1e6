#include "answers/prediction/samples.h"

#include <algorithm>
#include <span>

#include "models/goodput/running_attempt.h"
#include "state/tables/accounts.h"
#include "state/tables/gpu_samples.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {

bool add_sampled_draw(const state::Snapshot& snapshot, throughput::Sample& sample) {
  using activity::Sum;
  constexpr double kLeastCoverage = 0.1;
  const auto cluster = snapshot.clusters.find(sample.cluster);
  if (sample.gpu_watts || cluster == snapshot.clusters.end() ||
      !cluster->second.info.last_event[Feed::kGpuSamples]) {
    return false;
  }
  activity::Sums sums{};
  for (const activity::Hour& hour :
       state::load_activity(snapshot.store, sample.cluster, sample.job, sample.time - sample.ran)) {
    sums.add(hour.summary.total);
  }
  const double metered_hours = static_cast<double>(sums[Sum::kMeteredS]) / to_seconds(kHour);
  if (sums[Sum::kJoules] > 0 && metered_hours >= kLeastCoverage * sample.gpu_hours()) {
    sample.gpu_watts = sums.mean(Sum::kJoules, Sum::kMeteredS);
  }
  return sample.gpu_watts.has_value();
}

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
  constexpr std::size_t kMaxSampledDraws = 20'000;  // Each costs a read of the store.
  for (Sample& sample : std::span{samples}.first(std::min(samples.size(), kMaxSampledDraws))) {
    add_sampled_draw(snapshot, sample);
  }
  std::ranges::reverse(samples);
  return samples;
}

std::vector<throughput::Sample> running_attempts(const state::Snapshot& snapshot) {
  std::vector<throughput::Sample> samples;
  for (const auto& [cluster, known] : snapshot.clusters) {
    for (const auto& running : known.running) {
      const goodput::Attempt& attempt = running->account->attempt;
      if (auto sample =
              state::sample_of({cluster, running->job}, attempt,
                               std::max(snapshot.now, attempt.start), running->throughput)) {
        add_sampled_draw(snapshot, *sample);
        samples.push_back(*std::move(sample));
      }
    }
  }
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
        add_sampled_draw(snapshot, *sample);
        samples.push_back(*std::move(sample));
      }
    };
    state::kAccounts.scan(snapshot.store, state::kAccounts.under(cluster), add);
  }
  return samples;
}

}  // namespace fleetpulse::answers
