#include <istream>

#include "answers/json_values.h"
#include "answers/tables.h"
#include "base/http/problem.h"
#include "base/json/writer.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"
#include "cli/sources.h"

namespace fleetpulse::cli {
namespace {

using Predictor = std::function<answers::PredictionReply(const std::string& request)>;

answers::PredictionReply predict_remotely(RemoteDaemon& daemon, const std::string& route,
                                          const std::string& request) {
  try {
    const std::string body = daemon.ask({.method = "POST", .target = route, .body = request});
    return {.ok = true, .body = std::string(trim(body))};
  } catch (const http::Problem& problem) {
    if (problem.status() != http::kBadRequest && problem.status() != http::kContentTooLarge) {
      throw;
    }
    return {.body = problem.what(), .field = problem.field()};
  }
}

std::string json_line(const answers::PredictionReply& reply, std::int64_t line) {
  return reply.ok
             ? reply.body + '\n'
             : json::flat_line({{"error", reply.body}, {"field", reply.field}, {"line", line}});
}

/// `body` is one response, or an array of them.
void add_responses(const std::string& body, std::int64_t line, answers::Json& requests) {
  const answers::Json parsed = answers::Json::parse(body);
  for (answers::Json response : parsed.is_array() ? parsed : answers::Json::array({parsed})) {
    response["line"] = line;
    requests.push_back(std::move(response));
  }
}

ExitStatus answer_each_line(const InputFiles& files, const Predictor& predictor,
                            const Arguments& arguments) {
  const auto tables = arguments.inference ? answers::inference_tables : answers::prediction_tables;
  Tally tally;
  const char* separator = "";
  answers::Json requests = answers::Json::array();  // For --csv, whose header needs them all.
  files.for_each([&](std::istream& input, const std::string& name) {
    std::string request;
    for (std::int64_t line = 1; std::getline(input, request); ++line) {
      if (trim(request).empty()) {
        continue;
      }
      const answers::PredictionReply reply = predictor(request);
      if (!reply.ok) {
        tally.reject(name, line, reply.body);
      }
      if (arguments.json) {
        print(json_line(reply, line));
      } else if (reply.ok && arguments.csv) {
        add_responses(reply.body, line, requests);
      } else if (reply.ok) {
        print(std::exchange(separator, "\n") + tables(reply.body));
      }
      flush_results();  // A caller on a pipe may wait for each answer before it asks again.
    }
  });
  if (arguments.csv && !requests.empty()) {
    print(answers::table_csv(answers::Json{{"requests", requests}}.dump(), {},
                             arguments.table.empty() ? "requests.options" : arguments.table));
  }
  return tally.status();
}

}  // namespace

ExitStatus predict(const Arguments& arguments, const Config& config) {
  if (arguments.url.empty() == arguments.data_dir.empty()) {
    throw UsageError("predict needs one of --data-dir and --url");
  }
  const InputFiles files(arguments.files.empty() ? std::vector<std::string>{"-"} : arguments.files);
  if (!arguments.url.empty()) {
    RemoteDaemon daemon(arguments.url);
    const std::string route = arguments.inference ? "/v1/predict/inference" : "/v1/predict";
    return answer_each_line(files, std::bind_front(predict_remotely, std::ref(daemon), route),
                            arguments);
  }
  LocalStore local(config, state::Store::Access::kReadOnly);
  const auto predictor = predictor_on(local.pipeline.publish(), config);
  const auto ask =
      arguments.inference ? &predict::Service::predict_inference : &predict::Service::predict;
  return answer_each_line(files, std::bind_front(ask, predictor.get()), arguments);
}

}  // namespace fleetpulse::cli
