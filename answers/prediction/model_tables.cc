#include "answers/prediction/model_tables.h"

#include <fmt/format.h>

#include <algorithm>

#include "answers/cells.h"
#include "answers/text.h"

namespace fleetpulse::answers {
namespace {

std::string percent_at(const Json& object, const char* key) {
  return percent(number_in(object.value(key, Json())));
}

std::string number_of(const Json& object, const char* key) {
  return number(number_in(object.at(key)));
}

std::string in_words(std::string key) {
  std::ranges::replace(key, '_', ' ');
  return key;
}

Table scorecard_table() {
  return {"lrrrrrrr",
          {"", "attempts", "measured", "median error", "lookup table's", "in 80% interval",
           "GPU-hours covered", "estimated saving"}};
}

std::vector<std::string> scorecard_row(const std::string& name, const Json& card) {
  return {name,
          number_of(card, "attempts"),
          number_of(card, "measured_attempts"),
          percent_at(card, "median_error"),
          percent_at(card, "lookup_table_median_error"),
          percent_at(card, "interval_coverage"),
          percent_at(card, "gpu_hours_covered"),
          percent_at(card, "estimated_saving_ratio")};
}

std::string state_of(const Json& version, const Json& models) {
  if (version.at("version") == models.at("serving")) {
    return models.at("pinned") == true ? "serving, pinned" : "serving";
  }
  return version.at("promoted") == true ? "kept" : "lost its trial";
}

std::string versions_table(const Json& models) {
  Table table("llrrr", {"version", "", "rows", "error in trial", "incumbent's"});
  for (const Json& version : models.at("versions")) {
    const Json trial = version.at("trial").is_null() ? Json::object() : version.at("trial");
    table.add({version.at("version"), state_of(version, models), number_of(version, "rows"),
               percent_at(trial, "median_error"), percent_at(trial, "incumbent_median_error")});
  }
  return table.to_string();
}

std::string top_inputs(const Json& importance) {
  constexpr std::size_t kShown = 6;
  std::vector<std::pair<double, std::string>> inputs;
  for (const auto& [name, weight] : importance.items()) {
    inputs.emplace_back(weight.get<double>(), name);
  }
  std::ranges::sort(inputs, std::greater{});
  std::vector<std::string> shown(std::min(inputs.size(), kShown));
  for (std::size_t index = 0; index < shown.size(); ++index) {
    shown[index] = printable(inputs[index].second) + ' ' + percent(inputs[index].first);
  }
  return shown.empty() ? std::string(kUnknown) : fmt::to_string(fmt::join(shown, ", "));
}

std::string unit_table(const std::string& name, const Json& unit) {
  Table table("lrr", {"held out", "setups", "median error"});
  for (const auto& [situation, scored] : unit.at("cross_validation").items()) {
    table.add(
        {in_words(situation), number_of(scored, "setups"), percent_at(scored, "median_error")});
  }
  return fmt::format("\nThe serving model in {}/s\n{}  Inputs that matter: {}\n", printable(name),
                     table.to_string(), top_inputs(unit.at("importance")));
}

std::string regret_line(const Json& card) {
  if (card.at("regret").is_null()) {
    return "Ranking regret is unknown: it needs a job that ran alike on two priced hardware "
           "types.\n";
  }
  return fmt::format(
      "Over {}, the ranking gave up {} of the best throughput per cost, and the lookup table's "
      "{}.\n",
      count_of(card.at("choices"), "choice"), percent_at(card, "regret"),
      percent_at(card, "lookup_table_regret"));
}

std::string ablations_table(const Json& result) {
  Table table("lr", {"", "median error"});
  table.add({"with everything", percent_at(result.at("overall"), "median_error")});
  for (const auto& [name, error] : result.at("ablations").items()) {
    table.add({in_words(name), percent(number_in(error))});
  }
  return result.at("ablations").empty() ? "" : "\nWhat each input is worth\n" + table.to_string();
}

std::string bounds_table(const Json& runtime) {
  Table table("lrrrr", {"", "attempts", "under P90", "under safe limit", "limit over runtime"});
  const auto add = [&](const std::string& name, const Json& card) {
    table.add({name, number_of(card, "attempts"), percent_at(card, "under_p90"),
               percent_at(card, "under_safe_limit"), number_of(card, "median_safe_limit_ratio")});
  };
  for (const Json& size : runtime.at("by_size")) {
    add("GPUs up to " + number_of(size, "max_gpus"), size);
  }
  for (const Json& length : runtime.at("by_predicted_length")) {
    add("P50 up to " + duration_at(length, "/max_p50_s"), length);
  }
  add("all", runtime);
  return fmt::format(
      "\nRuntime bounds by size and predicted length\n{}  GPU-hours under the safe limit: {}\n"
      "  Running jobs' finishes from P10 to P90: {}\n",
      table.to_string(), percent_at(runtime, "gpu_hours_under_safe_limit"),
      percent_at(runtime, "finish_interval_coverage"));
}

std::string time_tables(const Json& runtime, const Json& inference) {
  std::string tables;
  if (!runtime.is_null()) {
    Table table("rrrr", {"attempts", "accuracy", "last two's", "user's limit's"});
    table.add({number_of(runtime, "attempts"), number_of(runtime, "accuracy"),
               number_of(runtime, "last_two_accuracy"), number_of(runtime, "user_limit_accuracy")});
    tables += "\nRuntime from similar jobs, as predicted at submission\n" + table.to_string() +
              bounds_table(runtime);
  }
  if (!inference.is_null()) {
    Table table("rrrr", {"samples", "median error", "under P90", "under P99"});
    table.add({number_of(inference, "samples"), percent_at(inference, "median_error"),
               percent_at(inference, "under_p90"), percent_at(inference, "under_p99")});
    tables += "\nInference latency, on the newest samples\n" + table.to_string();
  }
  return tables;
}

std::string wait_table(const Json& wait) {
  if (wait.is_null()) {
    return "";
  }
  Table table("rrrrrr", {"attempts", "accuracy", "recent median's", "mean error", "recent median's",
                         "under P90"});
  table.add({number_of(wait, "attempts"), number_of(wait, "accuracy"),
             number_of(wait, "recent_median_accuracy"), duration_at(wait, "/mean_error_s"),
             duration_at(wait, "/recent_median_mean_error_s"), percent_at(wait, "under_p90")});
  return "\nWait, as predicted at submission\n" + table.to_string();
}

}  // namespace

std::string models_tables(std::string_view answer_json) {
  return read_document(answer_json, [](const Json& document) -> std::string {
    const Json& models = document.at("throughput");
    const std::string times =
        time_tables(document.at("runtime").at("live"), document.at("inference").at("live"));
    if (models.at("versions").empty()) {
      return "No throughput model has been trained yet.\n" + times;
    }
    std::string tables = "Throughput models, newest first\n" + versions_table(models);
    for (const auto& [name, unit] : models.at("units").items()) {
      tables += unit_table(name, unit);
    }
    if (const Json& live = models.at("live"); !live.is_null()) {
      Table table = scorecard_table();
      table.add(scorecard_row("latest", live));
      tables += "\nLive quality\n" + table.to_string();
    }
    return tables + times;
  });
}

std::string backtest_tables(std::string_view answer_json) {
  return read_document(answer_json, [](const Json& document) {
    const Json& result = document.at("throughput");
    Table table = scorecard_table();
    table.add(scorecard_row("all", result.at("overall")));
    for (const Json& card : result.at("by_hardware")) {
      const Json& key = card.at("key");
      table.add(scorecard_row(key.is_null() ? "no hardware named" : "on " + key.get<std::string>(),
                              card));
    }
    for (const Json& card : result.at("by_popularity")) {
      table.add(
          scorecard_row(card.at("key") == "head" ? "common models" : "long-tail models", card));
    }
    return fmt::format("Throughput, as predicted at each attempt's submission\n{}\n{}{}",
                       table.to_string(), regret_line(result.at("overall")),
                       ablations_table(result)) +
           time_tables(document.value("runtime", Json()), document.value("inference", Json())) +
           wait_table(document.value("wait", Json()));
  });
}

}  // namespace fleetpulse::answers
