#pragma once

// A schema registry's serializer puts a zero byte and the schema's 4-byte id before each message.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace fleetpulse::formats {

inline constexpr std::size_t kSchemaFrameBytes = 5;
/// How much of an input that begins with a zero byte `framed_content` should be shown.
inline constexpr std::size_t kFramedSampleBytes = 64;

enum class Framed : std::uint8_t { kNo, kJson, kBinary };

/// Tells a frame from the other things that begin with a zero: big-endian UTF-16 and UTF-32, and
/// the padding that a log is left with after it was truncated.
Framed framed_content(std::string_view start);

}  // namespace fleetpulse::formats
