#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "base/time.h"
#include "models/hardware.h"
#include "models/learning/key.h"

namespace fleetpulse::prediction {

/// Hardware names as they were spelled, by their lower-case form.
using HardwareNames = std::map<std::string, std::string, std::less<>>;

/// Adds `name` unless `names` has it already, or is full at a few hundred.
void remember_name(const std::string& name, HardwareNames& names);

/// How many samples name each hardware type.
using HardwareCounts = std::map<std::string, std::size_t>;

/// The names with most samples, as many as `remember_name` keeps.
HardwareNames commonest_names(const HardwareCounts& counts);

/// A hash of what a model depends on in a catalogue: names and specifications, but not prices.
learning::Key fingerprint(const HardwareCatalog& catalog);

/// What a model was trained on. Every model that is saved derives from this.
struct TrainingSummary {
  HardwareNames hardware;  ///< The types that the samples ran on.
  std::size_t rows = 0;    ///< Usable samples; 0 for an untrained model.
  Time newest_sample = kDistantPast;
  learning::Key catalog = 0;  ///< The catalogue's `fingerprint`.
};

}  // namespace fleetpulse::prediction
