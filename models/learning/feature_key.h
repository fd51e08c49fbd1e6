#pragma once

#include <variant>

#include "events/descriptors.h"
#include "models/learning/key.h"

namespace fleetpulse::learning {

inline Key key_of_feature(const FeatureValue& value) {
  return std::visit([](const auto& each) { return key_of(each); }, value);
}

/// `key` combined with the name and value of each of `features`.
inline Key combine_features(Key key, const Features& features) {
  for (const auto& [name, value] : features) {
    key = combine(key, combine(key_of(name), key_of_feature(value)));
  }
  return key;
}

}  // namespace fleetpulse::learning
