#pragma once

#include "connectors/formats/format.h"

namespace fleetpulse::formats {

extern const FormatEntry kKernelFormat;
extern const FormatEntry kTrainingFormat;
extern const FormatEntry kNvsentinelFormat;

/// dcgm-exporter's gauge of each GPU's last Xid.
bool read_xid_gauge(const Metric& metric, Output& output);

}  // namespace fleetpulse::formats
