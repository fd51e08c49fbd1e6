#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fleetpulse::answers {

struct ReportCsv {
  std::string rows;  ///< A header, and a row for each group; without groups, one for the whole.
  std::vector<std::string> notes;  ///< What the report says in words, which no column holds.
};

/// The columns are those that descriptions.cc declares. Text is quoted, and escaped so that no
/// spreadsheet takes it for a formula. Unknown figures are empty.
ReportCsv report_csv(std::string_view report_json);

}  // namespace fleetpulse::answers
