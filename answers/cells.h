#pragma once

// Reads the values of a document into the cells of tables. For this folder alone.

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "answers/json_values.h"
#include "answers/text.h"

namespace fleetpulse::answers {

/// The figure at a JSON pointer; absent where the document has null.
inline std::optional<double> figure(const Json& object, const std::string& pointer) {
  return number_in(object.at(Json::json_pointer(pointer)));
}

inline std::int64_t count(const Json& object, const std::string& pointer) {
  return object.at(Json::json_pointer(pointer)).get<std::int64_t>();
}

inline std::string text(const Json& value) {
  return value.is_null() ? std::string(kUnknown) : value.get<std::string>();
}

/// "2026-03-01 10:00" from RFC 3339.
inline std::string minute_of(const Json& time) {
  std::string shown = time.get<std::string>().substr(0, 16);
  std::ranges::replace(shown, 'T', ' ');
  return shown;
}

/// "memory 12, pcie 3", the most first.
inline std::string ranked_counts(const Json& counts) {
  std::vector<std::pair<double, std::string>> ranked;
  for (const auto& entry : counts.items()) {
    ranked.emplace_back(-entry.value().get<double>(), entry.key());
  }
  std::ranges::sort(ranked);
  std::string list;
  for (const auto& [negated, name] : ranked) {
    list += fmt::format("{}{} {}", list.empty() ? "" : ", ", name, number(-negated));
  }
  return list;
}

inline std::string number_at(const Json& object, const std::string& pointer) {
  return number(figure(object, pointer));
}

/// A figure in seconds, in the unit that suits it.
inline std::string duration_at(const Json& object, const std::string& pointer) {
  const std::optional<double> seconds = figure(object, pointer);
  if (seconds && *seconds < to_seconds(kMinute)) {
    return number(seconds) + " s";
  }
  return hours(seconds ? std::optional{*seconds / to_seconds(kHour)} : std::nullopt);
}

/// "12 to 30" or "12 or more", from `low` and `high`.
inline std::string interval_of(const Json& estimate) {
  const auto high = figure(estimate, "/high");
  if (!figure(estimate, "/low")) {
    return std::string(kUnknown);
  }
  return number_at(estimate, "/low") + (high ? " to " + number(high) : " or more");
}

/// "cluster 'a'", or "clusters 'a', 'b' and 'c'", so that a note about several is said once.
inline std::string clusters_named(const std::vector<std::string>& clusters) {
  std::string list = clusters.size() == 1 ? "cluster " : "clusters ";
  for (std::size_t index = 0; index < clusters.size(); ++index) {
    const std::string_view before = index + 1 < clusters.size() ? ", " : " and ";
    list += fmt::format("{}'{}'", index == 0 ? "" : before, clusters[index]);
  }
  return list;
}

/// A line for each of `notes`.
inline std::string note_lines(const std::vector<std::string>& notes) {
  std::string lines;
  for (const std::string& note : notes) {
    lines += fmt::format("Note: {}\n", printable(note));
  }
  return lines;
}

/// Those that are not empty, a blank line apart; or else the line `if_none`.
inline std::string join_sections(const std::vector<std::string>& sections,
                                 std::string_view if_none) {
  std::string joined;
  for (const std::string& section : sections) {
    joined += (joined.empty() || section.empty() ? "" : "\n") + section;
  }
  return joined.empty() ? std::string(if_none) + '\n' : joined;
}

/// A title over a table with `row(item)` for each of `items`; nothing if there are none.
template <class Row>
std::string titled_table(const std::string& title, Table table, const Json& items, const Row& row) {
  for (const Json& item : items) {
    table.add(row(item));
  }
  return items.empty() ? "" : printable(title) + '\n' + table.to_string();
}

}  // namespace fleetpulse::answers
