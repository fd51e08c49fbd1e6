#include "daemon/predict/response.h"

#include <fmt/format.h>

#include "daemon/predict/time_response.h"
#include "daemon/predict/unknown_fields.h"

namespace fleetpulse::predict {
namespace {

using throughput::Quantiles;

/// Bounds the time that one body can take.
constexpr std::size_t kMaxOptionsPerBody = 50'000;

std::optional<double> part_of(const std::optional<Quantiles>& quantiles,
                              double Quantiles::* which) {
  return quantiles ? std::optional{(*quantiles).*which} : std::nullopt;
}

/// Names come from events, whose bytes need not be UTF-8.
std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void write_option(const throughput::Option& option, const nlohmann::json& request,
                  ObjectWriter& json) {
  echo(request, option.candidate, "id", json);
  json.text("hardware", option.hardware);
  echo(request, option.candidate, "cluster", json);
  json.count("gpus", option.gpus);
  json.number("throughput", part_of(option.throughput, &Quantiles::p50));
  json.number("throughput_low", part_of(option.throughput, &Quantiles::p10));
  json.number("throughput_high", part_of(option.throughput, &Quantiles::p90));
  json.text("basis", name_of(option.basis));
  json.count("history_runs", option.history_runs);
  json.number("cost_per_hour", option.cost_per_hour);
  json.number("cost_total", option.cost_total);
  json.number("throughput_per_cost", option.throughput_per_cost);
  json.number("throughput_per_watt", option.throughput_per_watt);
  json.number("expected_goodput", option.expected_goodput);
  json.number("effective_throughput_per_cost", option.effective_throughput_per_cost);
  if (const auto& runtime = option.runtime_s) {
    ObjectWriter quantiles{json.member("runtime_s")};
    quantiles.number("p10", runtime->p10);
    quantiles.number("p50", runtime->p50);
    quantiles.number("p90", runtime->p90);
    quantiles.close();
  } else {
    json.member("runtime_s") += "null";
  }
  json.text("runtime_basis", option.runtime_basis ? name_of(*option.runtime_basis) : "");
  json.number("safe_limit_s", option.safe_limit_s);
  json.flag("feasible", option.feasible);
  json.flag("meets_deadline", option.meets_deadline);
  json.texts("notes", option.notes);
}

std::size_t respond(const Knowledge& knowledge, const nlohmann::json& object,
                    const std::string& path, ObjectWriter& response) {
  const throughput::Request request =
      parse_request(object, path, knowledge.fleet, knowledge.catalog);
  throughput::Advice advice =
      throughput::advise(request, knowledge.model, knowledge.runs_of(request.workload),
                         knowledge.catalog, knowledge.forecast, knowledge.runtime_of);
  response.text("model_version", knowledge.version);
  response.text("unit", advice.unit);
  const UnknownFields unknown(object, RequestKind::kThroughput);
  write_options(advice.options, response, [&](throughput::Option& option, ObjectWriter& json) {
    unknown.add_notes(option.candidate, option.notes);
    write_option(option, object, json);
  });
  return advice.options.size();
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

void echo(const nlohmann::json& request, std::size_t candidate, const char* field,
          ObjectWriter& option) {
  const auto list = request.find("candidates");
  const bool is_given =
      list != request.end() && list->is_array() && (*list)[candidate].contains(field);
  option.member(field) += is_given ? (*list)[candidate][field].dump() : "null";
}

Reply answer_each(std::string_view body, std::size_t max_options, const Responder& respond) {
  Reply reply{.ok = true};
  const auto answer_one = [&](const nlohmann::json& request, const std::string& path) {
    ObjectWriter response{reply.body};
    const std::size_t options = respond(request, path, response);
    response.close();
    return options;
  };
  try {
    const nlohmann::json requests = parse(body);
    if (!requests.is_array()) {
      answer_one(requests, "");
      return reply;
    }
    reply.body += '[';
    std::size_t options = 0;
    for (std::size_t index = 0; index < requests.size(); ++index) {
      reply.body += index == 0 ? "" : ",";
      options += answer_one(requests[index], fmt::format("[{}].", index));
      if (options > max_options) {
        throw BadRequest("",
                         fmt::format("the requests hold more than {} candidates in all; split them",
                                     max_options));
      }
    }
    reply.body += ']';
    return reply;
  } catch (const BadRequest& error) {
    return {.body = error.what(), .field = error.field()};
  }
}

Reply answer(std::string_view body, const Knowledge& knowledge) {
  return answer_each(body, kMaxOptionsPerBody, std::bind_front(respond, std::cref(knowledge)));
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
  std::string prediction;
  ObjectWriter members{prediction};
  write_option(option, nlohmann::json::object(), members);
  members.close();
  row.update(Json::parse(prediction));
  row["cluster"] = attempt.cluster;
  row["measured_throughput"] = review.outcome.measured ? Json(attempt.throughput) : Json();
  return to_text(row);
}

}  // namespace fleetpulse::predict
