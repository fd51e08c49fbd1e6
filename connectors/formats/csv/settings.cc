#include "connectors/formats/csv/settings.h"

#include "connectors/formats/setting_reader.h"

namespace fleetpulse::formats {

CsvSettings read_csv_settings(SettingReader& reader) {
  CsvSettings settings;
  for (const auto& [name, heading] : reader.table("map")) {
    const auto field = field_named(name);
    if (!field) {
      throw SettingError("map." + name,
                         "is not a field of any event; " + suggest(name, kNames<Field>));
    }
    settings.headings[*field] = heading;
  }
  if (const auto order = reader.choice("date_order", names("ymd", "dmy", "mdy"))) {
    settings.date_order = static_cast<DateOrder>(*order);
  }
  return settings;
}

}  // namespace fleetpulse::formats
