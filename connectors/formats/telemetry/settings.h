#pragma once

#include <string>

namespace fleetpulse::formats {

class SettingReader;

struct TelemetrySettings {
  std::string job_field;  ///< The field or pod label of an envelope that names the job.
};

TelemetrySettings read_telemetry_settings(SettingReader& reader);

}  // namespace fleetpulse::formats
