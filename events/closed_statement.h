#pragma once

#include <cstdint>
#include <string>

#include "base/time.h"
#include "events/declaration.h"

namespace fleetpulse {

/// A piece of one cluster's statement for a month, as it was issued. A closing is an event so that
/// it reaches every replica and shard. models/cost/closing.h says what the pieces add up to.
struct ClosedStatementPart {
  Time time;          ///< When the month was closed.
  std::string month;  ///< Such as `2026-03`.
  std::string id;     ///< The same on all parts of one closing.
  std::int64_t part = 0;
  std::int64_t parts = 0;
  std::string text;

  bool operator==(const ClosedStatementPart&) const = default;
};

namespace events {

// The keys have a prefix, since a spreadsheet's column is taken for the key of the same name.
template <>
inline constexpr auto kDeclarations<ClosedStatementPart> = FieldList{
    keyless(0, &ClosedStatementPart::time),
    field(1, "statement_month", &ClosedStatementPart::month, {.required = "*"}),
    field(2, "id", &ClosedStatementPart::id, {.required = "*"}),
    field(3, "statement_part", &ClosedStatementPart::part, {.required = "*", .about = "From 0"}),
    field(4, "statement_parts", &ClosedStatementPart::parts, {.required = "*"}),
    field(5, "statement_text", &ClosedStatementPart::text,
          {.required = "*", .holds = Holds::kFreeText}),
};

}  // namespace events

}  // namespace fleetpulse
