#include "daemon/predict/response.h"

#include <fmt/format.h>

#include "daemon/predict/time_response.h"
#include "daemon/predict/unknown_fields.h"

namespace fleetpulse::predict {
namespace {

using throughput::Quantiles;

/// Bounds the time that one body can take.
constexpr std::size_t kMaxOptionsPerBody = 50'000;

Json member(const std::optional<Quantiles>& quantiles, double Quantiles::* which) {
  return quantiles ? Json((*quantiles).*which) : Json();
}

/// Names come from events, whose bytes need not be UTF-8.
std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json encode(const throughput::Option& option, const nlohmann::json& request) {
  Json json = Json::object();
  json.get_ref<Json::object_t&>().reserve(24);  // Growing would copy every field.
  json["id"] = echo(request, option.candidate, "id");
  json["hardware"] = or_null(option.hardware);
  json["cluster"] = echo(request, option.candidate, "cluster");
  json["gpus"] = count_json(option.gpus);
  json["throughput"] = member(option.throughput, &Quantiles::p50);
  json["throughput_low"] = member(option.throughput, &Quantiles::p10);
  json["throughput_high"] = member(option.throughput, &Quantiles::p90);
  json["basis"] = name_of(option.basis);
  json["history_runs"] = option.history_runs;
  json["cost_per_hour"] = or_null(option.cost_per_hour);
  json["cost_total"] = or_null(option.cost_total);
  json["throughput_per_cost"] = or_null(option.throughput_per_cost);
  json["throughput_per_watt"] = or_null(option.throughput_per_watt);
  json["expected_goodput"] = or_null(option.expected_goodput);
  json["effective_throughput_per_cost"] = or_null(option.effective_throughput_per_cost);
  json["runtime_s"] = nullptr;
  if (const auto& runtime = option.runtime_s) {
    json["runtime_s"] = {{"p10", runtime->p10}, {"p50", runtime->p50}, {"p90", runtime->p90}};
  }
  json["runtime_basis"] = option.runtime_basis ? Json(name_of(*option.runtime_basis)) : Json();
  json["safe_limit_s"] = or_null(option.safe_limit_s);
  json["feasible"] = option.feasible;
  json["meets_deadline"] = or_null(option.meets_deadline);
  json["notes"] = option.notes;
  return json;
}

Json respond(const nlohmann::json& object, const std::string& path, const Knowledge& knowledge) {
  const throughput::Request request =
      parse_request(object, path, knowledge.fleet, knowledge.catalog);
  throughput::Advice advice =
      throughput::advise(request, knowledge.model, knowledge.runs_of(request.workload),
                         knowledge.catalog, knowledge.forecast, knowledge.runtime_of);
  Json response{{"model_version", or_null(knowledge.version)}, {"unit", advice.unit}};
  Json& options = response["options"] = Json::array();
  const UnknownFields unknown(object, RequestKind::kThroughput);
  for (throughput::Option& option : advice.options) {
    unknown.add_notes(option.candidate, option.notes);
    options.push_back(encode(option, object));
  }
  return response;
}

nlohmann::json parse(std::string_view body) {
  try {
    return nlohmann::json::parse(body);
  } catch (const nlohmann::json::parse_error& error) {
    throw BadRequest("", fmt::format("the request is not valid JSON (at byte {})", error.byte));
  } catch (const nlohmann::json::out_of_range&) {
    throw BadRequest("", "the request holds a number that is too large");
  }
}

Json encode(const throughput::UnitModel& unit) {
  Json errors = Json::object();
  for (const auto situation : all_values<throughput::Situation>()) {
    const throughput::Calibration& scored = unit.calibration[situation];
    errors[std::string{name_of(situation)}] = {
        {"setups", scored.count},
        {"median_error", scored.count > 0 ? Json(scored.median_error) : Json()}};
  }
  return {{"setups", unit.setups},
          {"outliers", unit.outliers},
          {"trees", unit.trees.rounds()},
          {"cross_validation", errors},
          {"importance", unit.importance}};
}

Json encode(const ModelRecord& record) {
  return {{"version", record.version},
          {"trained_at", format_time(record.trained_at)},
          {"rows", record.rows},
          {"promoted", record.promoted},
          {"trial", record.trial_attempts == 0
                        ? Json()
                        : Json{{"attempts", record.trial_attempts},
                               {"median_error", record.trial_error},
                               {"incumbent_median_error", record.trial_incumbent_error}}}};
}

Json encode(const throughput::Scorecard& card) {
  return {{"attempts", card.attempts},
          {"measured_attempts", card.measured_attempts},
          {"median_error", or_null(card.median_error)},
          {"lookup_table_median_error", or_null(card.lookup_table_median_error)},
          {"interval_coverage", or_null(card.interval_coverage)},
          {"gpu_hours", card.gpu_hours},
          {"gpu_hours_covered", or_null(card.gpu_hours_covered)},
          {"cost", or_null(card.cost)},
          {"estimated_saving_ratio", or_null(card.saving_ratio)}};
}

Json encode_with_regret(const throughput::Scorecard& card) {
  Json json = encode(card);
  json["choices"] = card.choices;
  json["regret"] = or_null(card.mean_regret);
  json["lookup_table_regret"] = or_null(card.lookup_table_mean_regret);
  return json;
}

Json encode(const throughput::Backtest::Scorecards& cards) {
  Json groups = Json::array();
  for (const auto& [key, card] : cards) {
    groups.push_back({{"key", or_null(key)}});
    groups.back().update(encode_with_regret(card));
  }
  return groups;
}

}  // namespace

Json count_json(double count) {
  const auto whole = static_cast<std::int64_t>(std::min(count, 1e15));
  return static_cast<double>(whole) == count ? Json(whole) : Json(count);
}

Json echo(const nlohmann::json& request, std::size_t candidate, const char* field) {
  const auto list = request.find("candidates");
  if (list == request.end() || !list->is_array() || !(*list)[candidate].contains(field)) {
    return {};
  }
  const nlohmann::json& value = (*list)[candidate][field];
  return value.is_string() ? Json(value.get<std::string>()) : Json::parse(value.dump());
}

Reply answer_each(std::string_view body, std::size_t max_options, const Responder& respond) {
  try {
    const nlohmann::json requests = parse(body);
    if (!requests.is_array()) {
      return {.ok = true, .body = to_text(respond(requests, ""))};
    }
    Json responses = Json::array();
    std::size_t options = 0;
    for (const nlohmann::json& request : requests) {
      responses.push_back(respond(request, fmt::format("[{}].", responses.size())));
      options += responses.back()["options"].size();
      if (options > max_options) {
        throw BadRequest("",
                         fmt::format("the requests hold more than {} candidates in all; split them",
                                     max_options));
      }
    }
    return {.ok = true, .body = to_text(responses)};
  } catch (const BadRequest& error) {
    return {.body = error.what(), .field = error.field()};
  }
}

Reply answer(std::string_view body, const Knowledge& knowledge) {
  return answer_each(body, kMaxOptionsPerBody, [&](const auto& request, const std::string& path) {
    return respond(request, path, knowledge);
  });
}

std::string describe(const Status& status, const throughput::Model& serving,
                     const ModelIndex& index) {
  Json units = Json::object();
  for (const auto& [name, unit] : serving.units) {
    units[name] = encode(unit);
  }
  Json versions = Json::array();
  for (const ModelRecord& record : index.records) {
    versions.push_back(encode(record));
  }
  return to_text({{"throughput",
                   {{"serving", or_null(status.version)},
                    {"pinned", index.pinned},
                    {"rows", status.rows},
                    {"trainings", status.trainings},
                    {"failures", status.failures},
                    {"live", status.live ? encode(*status.live) : Json()},
                    {"units", units},
                    {"versions", versions}}},
                  {"runtime", encode_status(status.runtime)},
                  {"inference", encode_status(status.inference)}});
}

std::string describe(const throughput::Backtest& backtest,
                     const std::optional<runtime::Scorecard>& runtimes,
                     const std::optional<inference::Scorecard>& latencies) {
  return to_text({{"throughput",
                   {{"overall", encode_with_regret(backtest.overall)},
                    {"by_hardware", encode(backtest.by_hardware)},
                    {"by_popularity", encode(backtest.by_popularity)},
                    {"ablations", backtest.ablations}}},
                  {"runtime", encode_scorecard(runtimes)},
                  {"inference", encode_scorecard(latencies)}});
}

std::string describe(const throughput::Sample& attempt, const throughput::Review& review,
                     const std::optional<runtime::Forecast>& from_history) {
  throughput::Option option = review.as_it_ran();
  if (!option.runtime_s && from_history) {
    set_runtime(*from_history, option);
  }
  Json row{{"job", attempt.job},
           {"submitted", format_time(attempt.submitted())},
           {"unit", review.advice.unit}};
  row.update(encode(option, nlohmann::json::object()));
  row["cluster"] = attempt.cluster;
  row["measured_throughput"] = review.outcome.measured ? Json(attempt.throughput) : Json();
  return to_text(row);
}

}  // namespace fleetpulse::predict
