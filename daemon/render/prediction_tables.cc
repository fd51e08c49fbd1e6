#include <fmt/format.h>

#include <map>

#include "daemon/render/json_values.h"
#include "daemon/render/tables.h"
#include "daemon/render/text.h"

namespace fleetpulse::render {
namespace {

/// Options repeat each other's notes, so each is written once, under the table.
class Footnotes {
 public:
  /// The numbers of an option's notes, such as "1,3".
  std::string refer_to(const Json& notes) {
    std::vector<std::size_t> numbers;
    for (const Json& note : notes) {
      const auto [entry, is_new] = numbers_.emplace(note.get<std::string>(), numbers_.size() + 1);
      numbers.push_back(entry->second);
      if (is_new) {
        text_ += fmt::format("  {}: {}\n", entry->second, printable(entry->first));
      }
    }
    return fmt::to_string(fmt::join(numbers, ","));
  }

  const std::string& text() const { return text_; }

 private:
  std::map<std::string, std::size_t> numbers_;
  std::string text_;
};

std::vector<std::string> row_of(const Json& option, Footnotes& footnotes) {
  const auto figure = [&](const char* key) { return number(number_in(option.at(key))); };
  std::string name = option.at("hardware");
  if (const Json id = option.value("id", Json()); !id.is_null()) {
    name += fmt::format(" ({})", id.is_string() ? id.get<std::string>() : id.dump());
  }
  const Json& runtime = option.at("runtime_s");
  const bool has_interval = option.at("throughput_low").is_number();
  return {name,
          figure("gpus"),
          figure("throughput"),
          has_interval ? figure("throughput_low") + " to " + figure("throughput_high")
                       : std::string(kUnknown),
          figure("cost_per_hour"),
          figure("throughput_per_cost"),
          percent(number_in(option.at("expected_goodput"))),
          hours(runtime.is_null() ? std::nullopt
                                  : std::optional(runtime.at("p50").get<double>() / 3600)),
          option.at("basis"),
          footnotes.refer_to(option.at("notes")),
          option.at("feasible") == false ? "not feasible" : ""};
}

std::string table_of(const Json& response) {
  const std::string unit = response.at("unit");
  Table table("lrrrrrrrlll", {"hardware", "GPUs", unit + "/s", "80% interval", "cost/hour",
                              "throughput/cost", "goodput", "runtime", "basis", "notes"});
  Footnotes footnotes;
  for (const Json& option : response.at("options")) {
    table.add(row_of(option, footnotes));
  }
  return table.to_string() + footnotes.text();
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
