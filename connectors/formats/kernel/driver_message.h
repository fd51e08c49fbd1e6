#pragma once

// What GPU drivers write to the kernel's log.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "connectors/formats/native/draft.h"
#include "events/node_event.h"
#include "events/notices.h"
#include "events/rejection.h"

namespace fleetpulse::formats {

inline constexpr std::int64_t kXidOffTheBus = 79;

/// Category and severity are absent where the site's Xid table should decide them.
struct DeviceFault {
  std::string device;
  std::optional<std::int64_t> xid;
  std::optional<FaultCategory> category;
  std::optional<Severity> severity;
  std::optional<RecoveryAction> recovery_action;

  /// Fills in these fields of a `gpu.fault`.
  Draft& describe(Draft& draft) const {
    return draft.text(Field::kGpu, device)
        .text(Field::kXid, xid ? std::to_string(*xid) : "")
        .text(Field::kCategory, category ? name_of(*category) : "")
        .text(Field::kSeverity, severity ? name_of(*severity) : "")
        .text(Field::kRecoveryAction, recovery_action ? name_of(*recovery_action) : "");
  }
};

/// The driver says that a GPU no longer needs any recovery.
struct DeviceRecovered {
  std::string device;
};

/// The categories of fault that a reset or a reboot repairs.
inline constexpr std::array kXidCategories{FaultCategory::kGpu, FaultCategory::kMemory,
                                           FaultCategory::kNvlink, FaultCategory::kPcie,
                                           FaultCategory::kDriver};

using DriverMessage = std::variant<SkipReason, DeviceFault, DeviceRecovered, Rejection>;

/// The `is_` tests are cheap, and accept the driver's harmless messages too.
bool is_nvidia_message(std::string_view text);
DriverMessage read_nvidia_message(std::string_view text);

bool is_amdgpu_message(std::string_view text);
DriverMessage read_amdgpu_message(std::string_view text);

/// The driver may report a GPU off the bus in three lines, the first `The NVIDIA GPU ADDRESS`.
/// Returns that line's address, or empty for any other line.
std::string announced_gpu(std::string_view text);

/// Whether this Xid is an NVLink5 error. Each report of such an error says whether it is fatal.
constexpr bool is_nvlink5_xid(std::int64_t xid) {
  return xid >= 144 && xid <= 150;
}

}  // namespace fleetpulse::formats
