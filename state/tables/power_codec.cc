#include "state/tables/power_codec.h"

#include <cmath>
#include <cstdint>

#include "state/tables/codec.h"

namespace fleetpulse::state {
namespace {

// A reading begins with one integer: the milliseconds since the previous reading, shifted left past
// these flags.
constexpr std::int64_t kWholeWatts = 1;
constexpr std::int64_t kNewRatings = 2;
constexpr int kFlagBits = 2;

constexpr std::size_t kLeastUsualBytes = 6;

bool is_whole(double watts) {
  constexpr double kLargestExact = 0x1p53;
  return std::abs(watts) < kLargestExact && watts == std::trunc(watts);
}

}  // namespace

template <>
std::string encode(const std::vector<PowerReading>& value) {
  std::string bytes;
  Writer writer{bytes};
  PowerReading before;
  for (const PowerReading& reading : value) {
    if (reading.revision > 0) {
      // No reading is negative, so one that is can stand for the revision of the next.
      writer.write(kWholeWatts);
      writer.write(-reading.revision);
    }
    const bool whole = is_whole(reading.watts);
    const bool rerated = reading.limit_watts != before.limit_watts || reading.gpus != before.gpus;
    writer.write((reading.time - before.time).count() << kFlagBits | (whole ? kWholeWatts : 0) |
                 (rerated ? kNewRatings : 0));
    if (whole) {
      writer.write(static_cast<std::int64_t>(reading.watts));
    } else {
      writer.write(reading.watts);
    }
    if (rerated) {
      writer.write(reading.limit_watts);
      writer.write(reading.gpus);
    }
    before = reading;
  }
  return bytes;
}

template <>
std::vector<PowerReading> decode(std::string_view bytes) {
  std::vector<PowerReading> readings;
  readings.reserve(bytes.size() / kLeastUsualBytes);
  PowerReading reading;
  for (Parser parser{bytes}; !parser.at_end();) {
    const auto head = parser.read<std::int64_t>();
    reading.time += Duration{head >> kFlagBits};
    reading.watts = (head & kWholeWatts) != 0 ? static_cast<double>(parser.read<std::int64_t>())
                                              : parser.read<double>();
    if (reading.watts < 0) {
      reading.revision = static_cast<std::int64_t>(-reading.watts);
      continue;
    }
    if ((head & kNewRatings) != 0) {
      reading.limit_watts = parser.read<std::optional<double>>();
      reading.gpus = parser.read<std::optional<double>>();
    }
    readings.push_back(reading);
    reading.revision = 0;
  }
  return readings;
}

}  // namespace fleetpulse::state
