#pragma once

// The 64-bit FNV-1a hash. Stores, models and collectors' lists hold its values, so unlike std::hash
// it is the same in every process and release.

#include <cstdint>
#include <string_view>

namespace fleetpulse {

inline constexpr std::uint64_t kEmptyFnv1a = 0xcbf29ce484222325;

constexpr std::uint64_t extend_fnv1a(std::uint64_t hash, std::uint64_t next) {
  return (hash ^ next) * 0x100000001b3;
}

/// The hash of `bytes`, after whatever `hash` is the hash of.
constexpr std::uint64_t fnv1a(std::string_view bytes, std::uint64_t hash = kEmptyFnv1a) {
  for (const char byte : bytes) {
    hash = extend_fnv1a(hash, static_cast<unsigned char>(byte));
  }
  return hash;
}

}  // namespace fleetpulse
