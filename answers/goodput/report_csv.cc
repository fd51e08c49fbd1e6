#include "answers/goodput/report_csv.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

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

/// Follows JSON text letter by letter, to tell how deeply it is nested.
class Nesting {
 public:
  /// Returns the change in depth.
  int read(char letter) {
    if (std::exchange(is_escaped_, false)) {
      return 0;
    }
    is_escaped_ = letter == '\\';
    is_in_text_ = is_in_text_ != (letter == '"');
    const int change = is_in_text_                      ? 0
                       : letter == '{' || letter == '[' ? 1
                       : letter == '}' || letter == ']' ? -1
                                                        : 0;
    depth_ += change;
    return change;
  }

  int depth() const { return depth_; }

 private:
  int depth_ = 0;
  bool is_in_text_ = false;
  bool is_escaped_ = false;
};

}  // namespace

struct ReportCsvWriter::Impl {
  static constexpr int kDepthOfGroups = 2;

  void add_header(const Json& report) {
    columns = columns_of(report);
    std::vector<std::string> headings(columns.size());
    std::ranges::transform(columns, headings.begin(), [](const CsvColumn& each) {
      return absl::StrReplaceAll(each.heading, {{"{}", each.path.back()}});
    });
    rows += csv_header(headings);
  }

  void add_row(const Json& figures) {
    Json row = Json::array();
    for (const CsvColumn& each : columns) {
      row.push_back(value_at(figures, each.path, each.if_absent));
    }
    rows += csv_row(row);
  }

  void read(char letter) {
    const int change = nesting.read(letter);
    is_in_groups = is_in_groups && nesting.depth() >= kDepthOfGroups;
    if (!is_in_groups) {
      without_groups += letter;
      is_in_groups = change > 0 && nesting.depth() == kDepthOfGroups &&
                     without_groups.ends_with(R"("groups":[)");
      if (is_in_groups) {
        read_document(without_groups + "]}", std::bind_front(&Impl::add_header, this));
      }
    } else if (nesting.depth() > kDepthOfGroups) {
      group += letter;
    } else if (change < 0) {
      read_document(group += letter, std::bind_front(&Impl::add_row, this));
      group.clear();
    }
  }

  Nesting nesting;
  bool is_in_groups = false;
  std::string without_groups;
  std::string group;
  std::vector<CsvColumn> columns;
  std::string rows;
};

ReportCsvWriter::ReportCsvWriter() : impl_(std::make_unique<Impl>()) {}
ReportCsvWriter::~ReportCsvWriter() = default;

std::string ReportCsvWriter::add(std::string_view part) {
  for (const char letter : part) {
    impl_->read(letter);
  }
  return std::exchange(impl_->rows, {});
}

Csv ReportCsvWriter::finish(std::string_view part) {
  impl_->rows = add(part);
  return read_document(impl_->without_groups, [&](const Json& report) {
    if (impl_->columns.empty()) {
      impl_->add_header(report);
      for (const Json& figures : report.value("groups", Json::array({report}))) {
        impl_->add_row(figures);
      }
    }
    return Csv{.rows = std::move(impl_->rows), .notes = report.at("notes")};
  });
}

}  // namespace fleetpulse::answers
