#pragma once

#include <string>
#include <vector>

namespace fleetpulse::formats {

class SettingReader;

struct JobSettings {
  std::vector<std::string> columns;  ///< Of lines that come without a header, as in `--format`.
};

JobSettings read_job_settings(SettingReader& reader);

}  // namespace fleetpulse::formats
