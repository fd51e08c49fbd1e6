#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "connectors/formats/record.h"

namespace fleetpulse::formats {

class SettingReader;

enum class DateOrder : std::uint8_t { kYearMonthDay, kDayMonthYear, kMonthDayYear };

struct CsvSettings {
  std::map<Field, std::string> headings;  ///< The column that holds each field: `map.FIELD`.
  std::optional<DateOrder> date_order;
};

CsvSettings read_csv_settings(SettingReader& reader);

}  // namespace fleetpulse::formats
