#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "base/fnv.h"

namespace fleetpulse::learning {

/// A hash that names a thing in a model. Saved models hold keys, so unlike std::hash and
/// absl::Hash these are the same in every process.
using Key = std::uint64_t;

/// The key of an ordered pair (SplitMix64's finaliser).
constexpr Key combine(Key first, Key second) {
  Key key = (first + 0x9e3779b97f4a7c15) * 0xff51afd7ed558ccd + second;
  key = (key ^ (key >> 30)) * 0xbf58476d1ce4e5b9;
  key = (key ^ (key >> 27)) * 0x94d049bb133111eb;
  return key ^ (key >> 31);
}

constexpr Key key_of(std::string_view text) {
  return fnv1a(text);
}

constexpr Key key_of(double number) {
  return combine(0, std::bit_cast<Key>(number));
}

}  // namespace fleetpulse::learning
