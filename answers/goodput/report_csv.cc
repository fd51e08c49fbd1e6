#include "answers/goodput/report_csv.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <span>

#include "answers/goodput/descriptions.h"
#include "answers/json_values.h"
#include "base/invariant.h"

namespace fleetpulse::answers {
namespace {

/// In a path, stands for every item of an array.
constexpr const char* kEachItem = "*";

struct CsvColumn {
  int group = 0;
  std::string heading;
  std::string key;                ///< Of its field; empty for whichever comes next.
  std::vector<std::string> path;  ///< Empty until the field is found.
  Json if_absent;
};

/// Gathers the columns that a description declares, with the path to each one's field.
class ColumnSink final : public json::Sink {
 public:
  std::vector<CsvColumn> columns() && {
    for (const CsvColumn& each : columns_) {
      invariant(!each.path.empty(), "a CSV column has a field");
    }
    std::ranges::stable_sort(columns_, {}, &CsvColumn::group);
    return std::move(columns_);
  }

  void column(const json::Column& declared) override {
    columns_.push_back({declared.group, std::string{declared.heading}, std::string{declared.key}});
  }

  void key(std::string_view name, std::string_view /*about*/, bool /*is_required*/) override {
    path_.back() = name;
    for (CsvColumn& each : columns_) {
      if (each.path.empty() && (each.key.empty() || each.key == name)) {
        each.path = path_;
      }
    }
  }

  /// A column of a map becomes one for each key. The map leaves out counts of 0.
  void any_key(json::Choices choices) override {
    if (!columns_.empty() &&
        std::ranges::equal(columns_.back().path, std::span{path_}.first(path_.size() - 1))) {
      CsvColumn of_map = std::move(columns_.back());
      columns_.pop_back();
      of_map.if_absent = 0;
      for (const std::string_view choice : choices) {
        columns_.emplace_back(of_map).path.emplace_back(choice);
      }
    }
  }

  bool wants_schema() const override { return true; }
  void begin_object() override { path_.emplace_back(); }
  void end_object() override { path_.pop_back(); }
  void begin_array() override { path_.emplace_back(kEachItem); }
  void end_array() override { path_.pop_back(); }

  void null() override {}
  void boolean(bool /*value*/) override {}
  void integer(std::int64_t /*value*/) override {}
  void number(double /*value*/) override {}
  void text(std::string_view /*value*/, json::Choices /*choices*/) override {}
  void time(Time /*value*/) override {}

 private:
  std::vector<std::string> path_;
  std::vector<CsvColumn> columns_;
};

std::vector<CsvColumn> columns_of(const Json& report) {
  ColumnSink sink;
  json::put(sink, Group{}, [&](json::Object& out, const Group& group) {
    if (report.contains("groups")) {
      describe_group(out, group, {}, report.at("by").get<std::string>());
    } else {
      describe_figures(out, group.figures, {});
    }
  });
  return std::move(sink).columns();
}

/// Over an array, the sum of the items that have a number.
Json value_at(const Json& value, std::span<const std::string> path, const Json& if_absent) {
  if (path.empty()) {
    return value;
  }
  if (path.front() != kEachItem) {
    return value.contains(path.front())
               ? value_at(value.at(path.front()), path.subspan(1), if_absent)
               : if_absent;
  }
  Json sum;
  for (const Json& item : value) {
    if (const auto addend = number_in(value_at(item, path.subspan(1), {}))) {
      sum = number_in(sum).value_or(0) + *addend;
    }
  }
  return sum;
}

Csv csv_of(const Json& report) {
  const std::vector<CsvColumn> columns = columns_of(report);
  std::vector<std::string> headings(columns.size());
  std::ranges::transform(columns, headings.begin(), [](const CsvColumn& each) {
    return absl::StrReplaceAll(each.heading, {{"{}", each.path.back()}});
  });
  Csv csv{.rows = csv_header(headings), .notes = report.at("notes")};
  const bool is_grouped = report.contains("groups");
  const Json whole = is_grouped ? Json() : Json::array({report});
  for (const Json& group : is_grouped ? report.at("groups") : whole) {
    Json row = Json::array();
    for (const CsvColumn& each : columns) {
      row.push_back(value_at(group, each.path, each.if_absent));
    }
    csv.rows += csv_row(row);
  }
  return csv;
}

}  // namespace

Csv report_csv(std::string_view report_json) {
  return read_document(report_json, csv_of);
}

}  // namespace fleetpulse::answers
