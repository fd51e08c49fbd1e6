#pragma once

// Any answer as CSV. Each list of objects in its JSON is a table, named by the keys that lead to
// it, such as `clusters.domains`. What is in no list is the table `summary`, of one row.

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/schema.h"

namespace fleetpulse::answers {

struct Csv {
  std::string rows;                ///< With the header.
  std::vector<std::string> notes;  ///< What the answer says in words, which no column holds.
};

std::string csv_header(std::span<const std::string> headings);

/// A row of the values in an array or object. Text is quoted, and escaped so that no spreadsheet
/// takes it for a formula. Null is empty, and a list is one cell.
std::string csv_row(const nlohmann::ordered_json& values);

/// One table of `document`, or the first if `table` is empty. The `shape`, if there is one, keeps
/// the columns the same whatever is null or absent. Throws an http::Problem for an unknown table.
Csv table_csv(std::string_view document, const json::Shape& shape, std::string_view table);

}  // namespace fleetpulse::answers
