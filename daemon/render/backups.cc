#include "daemon/render/backups.h"

#include <fmt/core.h>

#include "daemon/render/json_values.h"
#include "daemon/render/text.h"

namespace fleetpulse::render {
namespace {

Json to_json(const state::Backup& backup) {
  return {{"id", backup.id}, {"taken", format_time(backup.taken)}, {"size_bytes", backup.bytes}};
}

}  // namespace

std::string backup_json(const state::Backup& backup, std::span<const state::Backup> backups,
                        std::string_view folder) {
  Json json = to_json(backup);
  json["folder"] = folder;
  json["backups"] = array_of(backups, to_json);
  return to_line(json);
}

std::string backup_tables(std::string_view json, std::string_view deed) {
  return read_document(json, [&](const Json& document) {
    Table table{"rlr", {"backup", "taken", "MB"}};
    for (const Json& backup : document.at("backups")) {
      table.add({backup.at("id").dump(), backup.at("taken"),
                 number(backup.at("size_bytes").get<double>() / 1e6)});
    }
    return fmt::format("{} backup {}. {} holds:\n{}", deed, document.at("id").dump(),
                       printable(document.at("folder").get<std::string>()), table.to_string());
  });
}

}  // namespace fleetpulse::render
