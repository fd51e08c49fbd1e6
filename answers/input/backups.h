#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json/object.h"
#include "state/store/backup.h"

namespace fleetpulse::answers {

struct Backups {
  state::Backup latest;  ///< The one that was just taken or restored.
  std::string folder;
  std::vector<state::Backup> all;
};

void describe_backups(json::Object& out, const Backups& backups);

/// Draws that JSON. `deed` begins the first sentence, as in "Restored".
std::string backup_tables(std::string_view json, std::string_view deed);

}  // namespace fleetpulse::answers
