#pragma once

#include <span>
#include <string>
#include <string_view>

#include "state/backup.h"

namespace fleetpulse::render {

/// `backup` is the one that was taken or restored, and `backups` all that `folder` holds.
std::string backup_json(const state::Backup& backup, std::span<const state::Backup> backups,
                        std::string_view folder);

/// Draws that JSON. `deed` begins the first sentence, as in "Restored".
std::string backup_tables(std::string_view json, std::string_view deed);

}  // namespace fleetpulse::render
