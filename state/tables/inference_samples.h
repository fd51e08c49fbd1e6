#pragma once

// A cluster keeps at most 131,072 samples, in buckets that each hold their newest few. A sample's
// bucket follows from the sample alone, so what is kept does not depend on order or duplicates.
// Each model and hardware has its share of the buckets, so that a busy one cannot crowd out all the
// others.

#include <cstdint>
#include <vector>

#include "events/event.h"
#include "state/store/store.h"
#include "state/tables/keys.h"

namespace fleetpulse::state {

std::int64_t bucket_of(const InferenceSample& sample);

/// Adds the sample to what its bucket keeps.
void add_to_bucket(InferenceSample sample, std::vector<InferenceSample>& kept);

/// Stores the sample, merged with any duplicate: one of the same time and id or, without an id, of
/// the same content.
void add_inference_sample(Store& store, Name cluster, InferenceSample sample);

/// All stored samples, oldest first.
std::vector<InferenceSample> load_inference_samples(const View& view, Name cluster);

}  // namespace fleetpulse::state
