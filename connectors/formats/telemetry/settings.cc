#include "connectors/formats/telemetry/settings.h"

#include "connectors/formats/setting_reader.h"

namespace fleetpulse::formats {

TelemetrySettings read_telemetry_settings(SettingReader& reader) {
  return {.job_field = reader.text("job_field").value_or("")};
}

}  // namespace fleetpulse::formats
