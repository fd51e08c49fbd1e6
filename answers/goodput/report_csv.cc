#include "answers/goodput/report_csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "answers/json_values.h"
#include "answers/text.h"

namespace fleetpulse::answers {
namespace {

struct Column {
  std::string name;
  std::function<Json(const Json& group)> value;
};

/// A column of what lies at a JSON pointer, or of `otherwise` where the path stops short.
Column column(std::string name, const std::string& pointer, const Json& otherwise = {}) {
  return {std::move(name), [path = Json::json_pointer(pointer), otherwise](const Json& group) {
            return group.contains(path) ? group.at(path) : otherwise;
          }};
}

/// A figure added up over the clusters that know it.
Column power_column(const std::string& key) {
  return {key, [key](const Json& group) {
            std::optional<double> total;
            for (const Json& power : group.at("power")) {
              if (const auto watts = number_in(power.at(key))) {
                total = total.value_or(0) + *watts;
              }
            }
            return or_null(total);
          }};
}

std::vector<Column> key_columns(const std::string& by) {
  if (by == "job" || by == "run") {
    return {column("cluster", "/cluster"), column(by, "/key")};
  }
  return {column(by, "/key")};
}

void add_figure_columns(std::vector<Column>& columns) {
  const auto add = [&](std::string name, const std::string& pointer, const Json& otherwise = {}) {
    columns.push_back(column(std::move(name), pointer, otherwise));
  };
  for (const std::string key :
       {"from", "to", "attempts", "goodput", "goodput_coverage", "goodput_estimated"}) {
    add(key, "/" + key);
  }
  add("allocated_gpu_hours", "/gpu_hours/allocated");
  for (const std::string_view bucket : kNames<goodput::Bucket>) {
    add(fmt::format("{}_gpu_hours", bucket), fmt::format("/gpu_hours/{}", bucket));
  }
  add("queued_gpu_hours", "/gpu_hours/queued");
  for (const std::string scope : {"all", "infrastructure"}) {
    add("interruptions_" + scope, "/interruptions/" + scope);
    add(fmt::format("mtbi_{}_gpu_hours", scope), fmt::format("/mtbi_gpu_hours/{}/value", scope));
    for (const char* const bound : {"low", "high"}) {
      add(fmt::format("mtbi_{}_{}_gpu_hours", scope, bound),
          fmt::format("/mtbi_gpu_hours/{}/{}", scope, bound));
    }
  }
  add("interruptions_local", "/interruptions/local");
  add("planned_stops", "/interruptions/planned");
  for (const std::string_view cause : kNames<reliability::Cause>) {
    add(fmt::format("cause_{}", cause), fmt::format("/interruptions/by_cause/{}", cause), 0);
  }
  add("faults", "/faults/count");
  for (const std::string key : {"repairs", "mttr_hours", "nodes_down"}) {
    add(key, "/faults/" + key);
  }
  for (const char* const key : {"limit_watts", "load_watts", "stranded_watts"}) {
    columns.push_back(power_column(key));
  }
}

std::string text_cell(std::string_view text) {
  const std::string shown = printable(text);
  const std::size_t first = shown.find_first_not_of(' ');
  const bool is_formula = first != std::string::npos && shown.find_first_of("=+-@") == first;
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char character : shown) {
    cell.append(character == '"' ? 2 : 1, character);
  }
  return cell + '"';
}

std::string cell(const Json& value) {
  if (value.is_string()) {
    return text_cell(value.get<std::string>());
  }
  return value.is_number() ? fmt::format("{}", value.get<double>()) : "";
}

template <class Text>
std::string row(const std::vector<Column>& columns, const Text& text_of) {
  std::vector<std::string> cells(columns.size());
  std::ranges::transform(columns, cells.begin(), text_of);
  return fmt::format("{}\n", fmt::join(cells, ","));
}

ReportCsv csv_of(const Json& report) {
  const bool is_grouped = report.contains("groups");
  std::vector<Column> columns;
  if (is_grouped) {
    columns = key_columns(report.at("by"));
  }
  add_figure_columns(columns);
  if (is_grouped && (report.at("by") == "state" || report.at("by") == "size")) {
    columns.push_back(column("waits", "/waits/jobs"));
    for (const std::string key : {"mean_s", "p50_s", "p90_s", "max_s"}) {
      columns.push_back(column("wait_" + key, "/waits/" + key));
    }
  }

  ReportCsv csv{.rows = row(columns, [](const Column& each) { return printable(each.name); }),
                .notes = report.at("notes")};
  const Json whole = is_grouped ? Json() : Json::array({report});
  for (const Json& group : is_grouped ? report.at("groups") : whole) {
    csv.rows += row(columns, [&](const Column& each) { return cell(each.value(group)); });
  }
  return csv;
}

}  // namespace

ReportCsv report_csv(std::string_view report_json) {
  return read_document(report_json, csv_of);
}

}  // namespace fleetpulse::answers
