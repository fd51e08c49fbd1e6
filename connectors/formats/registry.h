#pragma once

#include <span>

#include "connectors/formats/format.h"

namespace fleetpulse::formats {

using FormatList = std::span<const FormatEntry* const>;

/// The entries that may read an input said to be in `format`, in the order of detection: all of
/// them for `kAuto`, those that read logs for `kLog`, and none for native JSON.
FormatList formats_for(Format format);

}  // namespace fleetpulse::formats
