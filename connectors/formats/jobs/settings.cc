#include "connectors/formats/jobs/settings.h"

#include "connectors/formats/setting_reader.h"

namespace fleetpulse::formats {

JobSettings read_job_settings(SettingReader& reader) {
  return {.columns = reader.texts("columns")};
}

}  // namespace fleetpulse::formats
