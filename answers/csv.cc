#include "answers/csv.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "answers/json_values.h"
#include "base/enum_names.h"
#include "base/http/parameters.h"
#include "base/text.h"

namespace fleetpulse::answers {
namespace {

using KeyPath = std::vector<std::string>;

constexpr std::string_view kSummaryTable = "summary";
/// The keys by which the rows of an inner list say whose they are.
constexpr auto kKeysOfParents = names("line", "cluster", "team", "node", "time");

std::string quoted_cell(std::string_view text) {
  const std::string shown = printable(text);
  const std::size_t first = shown.find_first_not_of(' ');
  const bool is_formula = first != std::string::npos && shown.find_first_of("=+-@") == first;
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char character : shown) {
    cell.append(character == '"' ? 2 : 1, character);
  }
  return cell + '"';
}

std::string words_of(const Json& value) {
  if (value.is_array()) {
    std::vector<std::string> items(value.size());
    std::ranges::transform(value, items.begin(), words_of);
    return fmt::format("{}", fmt::join(items, "; "));
  }
  if (value.is_string()) {
    return value.get<std::string>();
  }
  return value.is_number_float() ? fmt::format("{}", value.get<double>()) : value.dump();
}

std::string csv_cell(const Json& value) {
  if (value.is_null() || (value.is_structured() && value.empty())) {
    return "";
  }
  return value.is_number() || value.is_boolean() ? words_of(value) : quoted_cell(words_of(value));
}

// An outline is a document with every key, null for each plain value, and one item in each list.

void outline_value(const Json& value, Json& outline) {
  if (value.is_object() && !outline.is_array()) {
    outline = outline.is_null() ? Json::object() : std::move(outline);
    for (const auto& entry : value.items()) {
      outline_value(entry.value(), outline[entry.key()]);
    }
  } else if (value.is_array() && !outline.is_object()) {
    for (const Json& item : value) {
      outline_value(item, outline[0]);
    }
  }
}

Json outline_of_schema(const Json& schema, const Json& definitions) {
  if (schema.contains("$ref")) {
    return outline_of_schema(definitions.at(schema.at("$ref").get<std::string>()), definitions);
  }
  if (schema.contains("items")) {
    return Json::array({outline_of_schema(schema.at("items"), definitions)});
  }
  Json outline;
  if (schema.contains("properties")) {
    for (const auto& entry : schema.at("properties").items()) {
      outline[entry.key()] = outline_of_schema(entry.value(), definitions);
    }
  } else if (schema.contains("additionalProperties")) {
    outline = Json::object();  // A map has a column for each key that the document uses.
  }
  for (const Json& option : schema.value("anyOf", Json::array())) {
    outline_value(outline_of_schema(option, definitions), outline);
  }
  return outline;
}

Json outline_of_shape(const json::Shape& shape) {
  Json definitions = Json::object();
  Json schema = Json::object();
  if (shape) {
    json::Definitions by_name{"", definitions};
    shape(by_name, schema);
  }
  return outline_of_schema(schema, definitions);
}

bool is_table(const Json& outline) {
  return outline.is_array() && !outline.empty() && outline.front().is_object();
}

/// The paths to an outline's plain values, and to its tables. Neither goes into a table.
struct Contents {
  explicit Contents(const Json& outline) { add(outline, {}); }

  void add(const Json& outline, const KeyPath& path) {
    if (!outline.is_object()) {
      (is_table(outline) ? tables : columns).push_back(path);
      return;
    }
    for (const auto& entry : outline.items()) {
      KeyPath longer = path;
      longer.push_back(entry.key());
      add(entry.value(), longer);
    }
  }

  std::vector<KeyPath> columns;
  std::vector<KeyPath> tables;
};

const Json& value_along(const Json& object, const KeyPath& path) {
  static const Json absent;
  const Json* value = &object;
  for (const std::string& key : path) {
    value = value->contains(key) ? &value->at(key) : &absent;
  }
  return *value;
}

/// The paths from the document to its list, from that list's items to theirs, and so on.
struct ListedTable {
  std::string name;
  std::vector<KeyPath> steps;
};

void find_tables(const Json& outline, const ListedTable& parent, std::vector<ListedTable>& found) {
  for (const KeyPath& path : Contents{outline}.tables) {
    ListedTable table = parent;
    table.name += fmt::format("{}{}", parent.name.empty() ? "" : ".", fmt::join(path, "."));
    table.steps.push_back(path);
    found.push_back(table);
    find_tables(value_along(outline, path).front(), table, found);
  }
}

std::vector<ListedTable> tables_in(const Json& outline) {
  std::vector<ListedTable> tables;
  find_tables(outline, {}, tables);
  tables.push_back({std::string{kSummaryTable}});
  return tables;
}

class TableWriter {
 public:
  TableWriter(const Json& outline, const ListedTable& table) : steps_(table.steps) {
    std::vector<const Json*> levels{&outline};
    for (const KeyPath& step : steps_) {
      levels.push_back(&value_along(*levels.back(), step).front());
    }
    // A row's own key wins over a parent's, and a nearer parent's over a farther one's.
    for (std::size_t level = 1; level < steps_.size(); ++level) {
      for (const std::string_view name : kKeysOfParents) {
        const std::string key{name};
        const auto has_key = [&](const Json* each) { return each->contains(key); };
        if (has_key(levels[level]) &&
            std::ranges::none_of(std::span{levels}.subspan(level + 1), has_key)) {
          columns_.emplace_back(level, KeyPath{key});
        }
      }
    }
    for (const KeyPath& path : Contents{*levels.back()}.columns) {
      columns_.emplace_back(steps_.size(), path);
    }
  }

  std::string write(const Json& document) && {
    std::vector<std::string> headings;
    headings.reserve(columns_.size());
    for (const auto& [level, path] : columns_) {
      headings.push_back(fmt::format("{}", fmt::join(path, "_")));
    }
    rows_ = csv_header(headings);
    add_rows_of(document);
    return std::move(rows_);
  }

 private:
  void add_rows_of(const Json& item) {
    items_.push_back(&item);
    if (items_.size() <= steps_.size()) {
      for (const Json& inner : value_along(item, steps_[items_.size() - 1])) {
        add_rows_of(inner);
      }
    } else {
      Json row = Json::array();
      for (const auto& [level, path] : columns_) {
        row.push_back(value_along(*items_[level], path));
      }
      rows_ += csv_row(row);
    }
    items_.pop_back();
  }

  const std::vector<KeyPath>& steps_;
  std::vector<std::pair<std::size_t, KeyPath>> columns_;  // Each with its place in `items_`.
  std::vector<const Json*> items_;                        // The document, down to the current row.
  std::string rows_;
};

}  // namespace

std::string csv_header(std::span<const std::string> headings) {
  const auto is_plain = [](char letter) { return absl::ascii_isalnum(letter) || letter == '_'; };
  std::vector<std::string> cells;
  for (const std::string& heading : headings) {
    cells.push_back(std::ranges::all_of(heading, is_plain) ? heading : quoted_cell(heading));
  }
  return fmt::format("{}\n", fmt::join(cells, ","));
}

std::string csv_row(const Json& values) {
  std::vector<std::string> cells(values.size());
  std::ranges::transform(values, cells.begin(), csv_cell);
  return fmt::format("{}\n", fmt::join(cells, ","));
}

Csv table_csv(std::string_view document, const json::Shape& shape, std::string_view table) {
  return read_document(document, [&](const Json& answer) {
    Json outline = outline_of_shape(shape);
    outline_value(answer, outline);
    outline.erase("missing_shards");
    const std::vector<ListedTable> tables = tables_in(outline);
    const auto chosen =
        table.empty() ? tables.begin() : std::ranges::find(tables, table, &ListedTable::name);
    std::vector<std::string_view> known(tables.size());
    std::ranges::transform(tables, known.begin(), &ListedTable::name);
    if (chosen == tables.end()) {
      throw http::unknown_value("table", table, known);
    }
    Csv csv{TableWriter{outline, *chosen}.write(answer),
            answer.value("notes", std::vector<std::string>{})};
    if (csv.rows.find('\n') + 1 == csv.rows.size()) {
      csv.notes.push_back(fmt::format("the table {} has no rows; --table takes {}", chosen->name,
                                      fmt::join(known, ", ")));
    }
    return csv;
  });
}

}  // namespace fleetpulse::answers
