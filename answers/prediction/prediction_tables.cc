#include "answers/prediction/prediction_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>

#include "answers/cells.h"
#include "answers/text.h"

namespace fleetpulse::answers {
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
  const auto cell = [&](const char* key) { return number(number_in(option.at(key))); };
  std::string name = option.at("hardware").is_null() ? "any" : option.at("hardware");
  if (const Json id = option.value("id", Json()); !id.is_null()) {
    name += fmt::format(" ({})", id.is_string() ? id.get<std::string>() : id.dump());
  }
  if (const auto cap_watts = number_in(option.value("power_limit_watts", Json()))) {
    name += " at " + watts(cap_watts);
  }
  if (option.value("fits", Json()).is_boolean()) {
    const Json& cluster = option.at("cluster");
    name += " in " + (cluster.is_string() ? cluster.get<std::string>() : cluster.dump());
  }
  const Json& runtime = option.at("runtime_s");
  const bool has_interval = option.at("throughput_low").is_number();
  return {name,
          cell("gpus"),
          cell("throughput"),
          has_interval ? cell("throughput_low") + " to " + cell("throughput_high")
                       : std::string(kUnknown),
          cell("cost_per_hour"),
          cell("throughput_per_cost"),
          percent(number_in(option.at("expected_goodput"))),
          hours(runtime.is_null() ? std::nullopt
                                  : std::optional(runtime.at("p50").get<double>() / 3600)),
          watts(number_in(option.value("gpu_watts", Json()))),
          number(number_in(option.value("energy_kwh", Json()))),
          option.at("basis"),
          footnotes.refer_to(option.at("notes")),
          option.at("feasible") == false ? "not feasible" : ""};
}

/// The columns that a response has only if one of its options is on a known pool.
std::vector<std::string> pool_cells(const Json& option) {
  return {
      number_at(option, "/free_gpus"),
      option.at("wait_s").is_null() ? std::string(kUnknown) : duration_at(option, "/wait_s/p50"),
      duration_at(option, "/finish_s")};
}

std::string table_of(const Json& response) {
  constexpr std::ptrdiff_t kAfterRuntime = 8;
  const std::string unit = response.at("unit");
  const Json& options = response.at("options");
  const bool has_pools = std::ranges::any_of(
      options, [](const Json& option) { return option.value("fits", Json()).is_boolean(); });
  std::vector<std::string> header{
      "hardware", "GPUs",    unit + "/s", "80% interval", "cost/hour", "throughput/cost",
      "goodput",  "runtime", "draw/GPU",  "kWh",          "basis",     "notes"};
  if (has_pools) {
    header.insert(header.begin() + kAfterRuntime, {"free", "wait", "finish"});
  }
  Table table(has_pools ? "lrrrrrrrrrrrrlll" : "lrrrrrrrrrlll", header);
  Footnotes footnotes;
  for (const Json& option : options) {
    std::vector<std::string> row = row_of(option, footnotes);
    if (has_pools) {
      std::ranges::move(pool_cells(option), std::inserter(row, row.begin() + kAfterRuntime));
    }
    table.add(std::move(row));
  }
  return table.to_string() + footnotes.text();
}

std::string inference_table_of(const Json& response) {
  Table table("lrrrrrrrrlll", {"hardware", "tp", "batch", "max batch", "first token s", "s/token",
                               "latency s", "P90", "cost/M tokens", "basis", "notes"});
  Footnotes footnotes;
  for (const Json& option : response.at("options")) {
    const auto cell = [&](const char* key) { return number(number_in(option.at(key))); };
    const auto seconds = [&](const char* key, const char* quantile) {
      return number(option.at(key).is_null() ? std::nullopt
                                             : number_in(option.at(key).at(quantile)));
    };
    table.add({option.at("hardware"), cell("tp"), cell("batch_size"), cell("max_batch_size"),
               seconds("ttft_s", "p50"), seconds("tpot_s", "p50"), seconds("latency_s", "p50"),
               seconds("latency_s", "p90"), cell("cost_per_million_tokens"), option.at("basis"),
               footnotes.refer_to(option.at("notes")),
               option.at("feasible") == false ? "not feasible" : ""});
  }
  return table.to_string() + footnotes.text();
}

std::string tables_of(std::string_view json, std::string (*table)(const Json&)) {
  return read_document(json, [&](const Json& document) {
    if (!document.is_array()) {
      return table(document);
    }
    std::vector<std::string> tables;
    for (const Json& response : document) {
      tables.push_back(table(response));
    }
    return fmt::to_string(fmt::join(tables, "\n"));
  });
}

}  // namespace

std::string prediction_tables(std::string_view prediction_json) {
  return tables_of(prediction_json, table_of);
}

std::string inference_tables(std::string_view prediction_json) {
  return tables_of(prediction_json, inference_table_of);
}

}  // namespace fleetpulse::answers
