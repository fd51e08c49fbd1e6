#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connectors/formats/native/record.h"

namespace fleetpulse::formats {

class SettingReader;

enum class DateOrder : std::uint8_t { kYearMonthDay, kDayMonthYear, kMonthDayYear };

struct CsvSettings {
  std::map<Field, std::string> headings;      ///< The column that holds each field: `map.FIELD`.
  std::string wait_heading;                   ///< The column of a job's wait: `map.wait`.
  std::vector<std::string> ignored;           ///< Headings of columns to ignore.
  std::map<Field, std::string> values;        ///< Defaults for rows: `value.FIELD`.
  std::map<Field, double> scales;             ///< What a column is multiplied by: `scale.FIELD`.
  std::map<std::string, std::string> states;  ///< `state.WORD`, by the folded word.
  std::string epoch;                          ///< The start of numeric times.
  std::optional<double> seconds_per_unit;     ///< Of numeric times and durations: `time_unit`.
  std::optional<DateOrder> date_order;
};

CsvSettings read_csv_settings(SettingReader& reader);

}  // namespace fleetpulse::formats
