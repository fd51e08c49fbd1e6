#include "connectors/formats/csv/settings.h"

#include <cmath>

#include "base/numbers.h"
#include "base/text.h"
#include "base/time_parser.h"
#include "connectors/formats/csv/headings.h"
#include "connectors/formats/csv/job_rows.h"
#include "connectors/formats/setting_reader.h"

namespace fleetpulse::formats {
namespace {

/// The field of the key `table.name`. The `_s` of a field in seconds may be left out.
Field field_of(const std::string& table, const std::string& name) {
  const auto field = field_named(name) ? field_named(name) : field_named(name + "_s");
  if (!field) {
    throw SettingError(table + "." + name,
                       "is not a field of any event; " + suggest(name, kNames<Field>));
  }
  return *field;
}

void read_columns(SettingReader& reader, CsvSettings& settings) {
  for (const auto& [name, heading] : reader.table("map")) {
    const bool is_wait = name == "wait" || name == "wait_s";
    (is_wait ? settings.wait_heading : settings.headings[field_of("map", name)]) = heading;
  }
  settings.ignored = reader.texts("ignore");
  for (const auto& [name, value] : reader.table("value")) {
    settings.values[field_of("value", name)] = value;
  }
  for (const auto& [name, value] : reader.table("scale")) {
    const Field field = field_of("scale", name);
    const double scale = parse_plain<double>(value).value_or(0);
    if (is_time_field(field) || is_power_field(field)) {
      throw SettingError("scale." + name, "cannot be set; set time_unit or power.unit");
    }
    if (!std::isfinite(scale) || scale <= 0) {
      throw SettingError("scale." + name, "cannot be " + quote(value) + "; write a number over 0");
    }
    settings.scales[field] = scale;
  }
}

void read_times(SettingReader& reader, CsvSettings& settings) {
  settings.epoch = reader.text("epoch").value_or("");
  if (!settings.epoch.empty() && !parse_time(settings.epoch, "UTC")) {
    throw SettingError("epoch", "cannot be " + quote(settings.epoch) +
                                    "; write a time such as 2026-03-01T00:00:00Z");
  }
  if (const auto unit = reader.text("time_unit")) {
    settings.seconds_per_unit = seconds_per(*unit);
    if (!settings.seconds_per_unit) {
      throw SettingError("time_unit",
                         "cannot be " + quote(*unit) + "; write ns, us, ms, s, min, h or d");
    }
  }
  if (const auto order = reader.choice("date_order", names("ymd", "dmy", "mdy"))) {
    settings.date_order = static_cast<DateOrder>(*order);
  }
}

}  // namespace

CsvSettings read_csv_settings(SettingReader& reader) {
  CsvSettings settings;
  read_columns(reader, settings);
  read_times(reader, settings);
  for (const auto& [word, meaning] : reader.table("state")) {
    if (!job_state_meant_by(meaning)) {
      throw SettingError("state." + word,
                         "cannot be " + quote(meaning) + "; " + suggest(meaning, kNames<EndState>));
    }
    settings.states[fold_heading(word)] = meaning;
  }
  return settings;
}

}  // namespace fleetpulse::formats
