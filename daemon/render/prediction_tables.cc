#include <fmt/format.h>

#include "daemon/render/json_values.h"
#include "daemon/render/tables.h"
#include "daemon/render/text.h"

namespace fleetpulse::render {
namespace {

std::vector<std::string> row_of(const Json& option) {
  const auto figure = [&](const char* key) { return number(number_in(option.at(key))); };
  std::string name = option.at("hardware");
  if (const Json id = option.value("id", Json()); !id.is_null()) {
    name += fmt::format(" ({})", id.is_string() ? id.get<std::string>() : id.dump());
  }
  std::vector<std::string> notes = option.at("notes");
  if (option.at("feasible") == false) {
    notes.insert(notes.begin(), "not feasible");
  }
  const bool has_interval = option.at("throughput_low").is_number();
  return {name,
          figure("gpus"),
          figure("throughput"),
          has_interval ? figure("throughput_low") + " to " + figure("throughput_high")
                       : std::string(kUnknown),
          figure("cost_per_hour"),
          figure("throughput_per_cost"),
          option.at("basis"),
          fmt::to_string(fmt::join(notes, "; "))};
}

std::string table_of(const Json& response) {
  if (response.at("options").empty()) {
    return "No hardware is known: name some in `candidates`, or in the configuration.\n";
  }
  const std::string unit = response.at("unit");
  Table table("lrrrrrll", {"hardware", "GPUs", unit + "/s", "80% interval", "cost/hour",
                           "throughput/cost", "basis", ""});
  for (const Json& option : response.at("options")) {
    table.add(row_of(option));
  }
  return table.to_string();
}

}  // namespace

std::string prediction_tables(std::string_view prediction_json) {
  return read_document(prediction_json, [](const Json& document) {
    if (!document.is_array()) {
      return table_of(document);
    }
    std::vector<std::string> tables;
    for (const Json& response : document) {
      tables.push_back(table_of(response));
    }
    return fmt::to_string(fmt::join(tables, "\n"));
  });
}

}  // namespace fleetpulse::render
