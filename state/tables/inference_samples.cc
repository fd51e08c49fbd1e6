#include "state/tables/inference_samples.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <tuple>

#include "events/duplicates.h"
#include "models/learning/key.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

using learning::combine;
using learning::key_of;

// Changing these constants changes the store's format.
constexpr std::uint64_t kShares = 32;
constexpr std::uint64_t kBucketsPerShare = 512;
constexpr std::size_t kSamplesPerBucket = 8;

/// What identifies a sample without an id.
std::string content_of(InferenceSample sample) {
  sample.revision = 0;
  return encode(sample);
}

/// Two samples are equivalent in this order exactly when they are duplicates.
bool is_before(const InferenceSample& one, const InferenceSample& other) {
  if (one.time != other.time || one.id != other.id) {
    return std::tie(one.time, one.id) < std::tie(other.time, other.id);
  }
  return one.id.empty() && content_of(one) < content_of(other);
}

}  // namespace

std::int64_t bucket_of(const InferenceSample& sample) {
  const auto share = combine(key_of(sample.serving.model), key_of(sample.serving.hardware));
  const auto identity = combine(static_cast<std::uint64_t>(sample.time.time_since_epoch().count()),
                                key_of(sample.id.empty() ? content_of(sample) : sample.id));
  return static_cast<std::int64_t>(share % kShares * kBucketsPerShare +
                                   identity % kBucketsPerShare);
}

void add_to_bucket(InferenceSample sample, std::vector<InferenceSample>& kept) {
  const auto place = std::ranges::lower_bound(kept, sample, is_before);
  if (place != kept.end() && !is_before(sample, *place)) {
    merge(*place, sample);
  } else {
    kept.insert(place, std::move(sample));
  }
  if (kept.size() > kSamplesPerBucket) {
    kept.erase(kept.begin());
  }
}

void add_inference_sample(Store& store, Name cluster, InferenceSample sample) {
  const std::int64_t bucket = bucket_of(sample);
  std::vector<InferenceSample> kept =
      kInferenceSamples.get_or_default(store.view(), cluster, bucket);
  add_to_bucket(std::move(sample), kept);
  kInferenceSamples.put(store, cluster, bucket, kept);
}

std::vector<InferenceSample> load_inference_samples(const View& view, Name cluster) {
  std::vector<InferenceSample> kept;
  kInferenceSamples.scan(view, kInferenceSamples.under(cluster),
                         [&](std::int64_t, std::vector<InferenceSample>&& bucket) {
                           std::ranges::move(bucket, std::back_inserter(kept));
                         });
  std::ranges::sort(kept, is_before);
  // Duplicates that disagree on model or hardware lie in different buckets.
  std::vector<InferenceSample> samples;
  for (InferenceSample& sample : kept) {
    if (samples.empty() || is_before(samples.back(), sample)) {
      samples.push_back(std::move(sample));
    } else {
      merge(samples.back(), sample);
    }
  }
  return samples;
}

}  // namespace fleetpulse::state
