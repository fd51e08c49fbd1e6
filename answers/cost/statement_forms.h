#pragma once

// A statement's JSON in its other forms. Each throws std::runtime_error if given another document.

#include <optional>
#include <string>
#include <string_view>

#include "answers/csv.h"

namespace fleetpulse::answers {

/// To the cent, with thousands separated: 12,345.60.
std::string money(std::optional<double> amount);

std::string statement_tables(std::string_view statement_json);

/// One HTML document that needs no other file, and runs no script.
std::string statement_page(std::string_view statement_json);

/// Rows in the columns of FOCUS 1.2, billed by `issuer`. FOCUS has no null cost, so time without a
/// price is left out, with a note. Throws std::runtime_error if the statement has no currency.
Csv statement_focus(std::string_view statement_json, const std::string& issuer);

/// The lines and then the adjustments, so that the rows add up to the amount due. `shape` is the
/// statement's.
Csv statement_csv(std::string_view statement_json, const json::Shape& shape);

}  // namespace fleetpulse::answers
