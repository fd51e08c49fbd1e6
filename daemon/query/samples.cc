#include "daemon/query/samples.h"

#include <algorithm>

#include "state/schema.h"

namespace fleetpulse::query {

std::vector<throughput::Sample> newest_samples(const pipeline::Snapshot& snapshot,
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

}  // namespace fleetpulse::query
