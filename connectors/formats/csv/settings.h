#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connectors/formats/record.h"

namespace fleetpulse::formats {

class SettingReader;

enum class DateOrder : std::uint8_t { kYearMonthDay, kDayMonthYear, kMonthDayYear };

struct CsvSettings {
  std::map<Field, std::string> headings;      ///< The column that holds each field: `map.FIELD`.
  std::string wait_heading;                   ///< That of a job's wait, which is no event's field.
  std::vector<std::string> ignored;           ///< Headings.
  std::map<Field, std::string> values;        ///< For rows that have none: `value.FIELD`.
  std::map<Field, double> scales;             ///< What a column is multiplied by: `scale.FIELD`.
  std::map<std::string, std::string> states;  ///< What a table's own words mean, by folded word.
  std::string epoch;                          ///< What times that are numbers count from.
  std::optional<double> seconds_per_unit;     ///< Of such times, and of durations without a unit.
  std::optional<DateOrder> date_order;
};

CsvSettings read_csv_settings(SettingReader& reader);

}  // namespace fleetpulse::formats
