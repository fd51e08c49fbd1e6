#include "answers/input/backups.h"

#include <fmt/core.h>

#include "answers/json_values.h"
#include "answers/text.h"

namespace fleetpulse::answers {
namespace {

void describe_backup(json::Object& out, const state::Backup& backup) {
  out.field("id", backup.id);
  out.field("taken", backup.taken);
  out.field("size_bytes", backup.bytes);
}

}  // namespace

void describe_backups(json::Object& out, const Backups& backups) {
  out.name("Backup");
  describe_backup(out, backups.latest);
  out.field("folder", backups.folder);
  out.field("backups", backups.all, describe_backup, "All that the folder holds");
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

}  // namespace fleetpulse::answers
