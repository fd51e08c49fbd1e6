#pragma once

#include <cstdint>

#include "events/node_event.h"

namespace fleetpulse::reliability {

/// Why a job was interrupted: the category of the fault to blame, else one of the last four.
enum class Cause : std::uint8_t {
  kGpu,
  kMemory,
  kNvlink,
  kPcie,
  kNetwork,
  kThermal,
  kPower,
  kHost,
  kStorage,
  kDriver,
  kApplication,
  kOther,
  kNode,
  kSoftware,
  kHang,
  kUnknown,
};

}  // namespace fleetpulse::reliability

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::reliability::Cause> =
    names("gpu", "memory", "nvlink", "pcie", "network", "thermal", "power", "host", "storage",
          "driver", "application", "other", "node", "software", "hang", "unknown");
