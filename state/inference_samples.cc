#include "state/inference_samples.h"

#include <fmt/core.h>

#include <cstdint>
#include <string>

#include "events/duplicates.h"
#include "state/schema.h"

namespace fleetpulse::state {
namespace {

/// FNV-1a: part of stored keys, so it cannot be a library's hash that may change.
std::uint64_t stable_hash(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return hash;
}

}  // namespace

void add_inference_sample(Store& store, Name cluster, InferenceSample sample) {
  const std::string subject =
      sample.id.empty() ? fmt::format("#{:x}", stable_hash(encode(sample))) : "=" + sample.id;
  if (const auto stored = kInferenceSamples.get(store.view(), cluster, sample.time, subject)) {
    merge(sample, *stored);
  }
  kInferenceSamples.put(store, cluster, sample.time, subject, sample);
}

}  // namespace fleetpulse::state
