#include "cli/closing.h"

#include <fmt/core.h>

#include <chrono>
#include <thread>

#include "answers/cost/questions.h"
#include "answers/json_values.h"
#include "base/http/url.h"
#include "cli/console.h"
#include "cli/sources.h"
#include "daemon/service/process.h"

namespace fleetpulse::cli {
namespace {

constexpr std::string_view kClosingPath = "/v1/statement/closing";

/// The draft's events as bodies of lines, dated now so that the first closing of a month wins.
std::vector<std::string> bodies_of(const std::string& draft_json) {
  constexpr std::size_t kBodyBytes = 4 << 20;
  answers::Json draft = answers::Json::parse(draft_json);
  if (draft.contains("missing_shards")) {
    throw std::runtime_error("a month cannot be closed while some shards are out of reach");
  }
  const std::string now = format_time(service::wall_clock());
  std::vector<std::string> bodies;
  for (answers::Json& event : draft.at("events")) {
    event["time"] = now;
    if (bodies.empty() || bodies.back().size() > kBodyBytes) {
      bodies.emplace_back();
    }
    bodies.back() += event.dump() + '\n';
  }
  return bodies;
}

// Each of the next two returns whether anything was still open.

bool close_in_store(const Config& config, const http::Fields& fields) {
  LocalStore local(config, state::Store::Access::kReadWrite);
  const std::vector<std::string> bodies =
      bodies_of(answers::question_at(kClosingPath)
                    .answer.as_json({*local.pipeline.publish(), http::Parameters(fields)}));
  for (const std::string& body : bodies) {
    local.ingester.ingest(body, {.arrival = service::wall_clock()}, {.source = "statement"},
                          [](const Rejection& rejection) {
                            throw std::runtime_error("the closing was refused: " + rejection.cause);
                          });
  }
  local.pipeline.commit();
  return !bodies.empty();
}

bool close_through_daemon(const std::string& url, const http::Fields& fields) {
  using namespace std::chrono_literals;
  RemoteDaemon daemon(url);
  const auto draft = [&] {
    return bodies_of(daemon.ask({.target = http::with_query(kClosingPath, fields)}));
  };
  const std::vector<std::string> bodies = draft();
  for (const std::string& body : bodies) {
    const answers::Json receipt =
        answers::Json::parse(daemon.ask({.method = "POST",
                                         .target = "/v1/events",
                                         .headers = {{"Content-Type", http::kJson}},
                                         .body = body}));
    if (const answers::Json& errors = receipt.at("errors"); !errors.empty()) {
      throw std::runtime_error("the closing was refused: " + errors.front().dump());
    }
  }
  // An acknowledged event may still be on its way through Kafka.
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  for (bool is_open = !bodies.empty(); is_open; is_open = !draft().empty()) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error("the closing was sent, but the daemon has not read it yet");
    }
    std::this_thread::sleep_for(300ms);
  }
  return !bodies.empty();
}

}  // namespace

void close_month(const Arguments& arguments, const Config& config) {
  const http::Parameters given(arguments.parameters);
  const std::optional month = answers::month_of(given, config.site.time_zone);
  if (!month || (arguments.url.empty() && arguments.data_dir.empty())) {
    throw UsageError("--close needs --month, and --data-dir or --url to keep the statement in");
  }
  if (month->range.to > service::wall_clock()) {
    throw UsageError(fmt::format("--close: {} has not ended yet", month->name));
  }
  http::Fields fields;
  for (const http::Parameter& each : answers::question_at(kClosingPath).parameters) {
    if (const std::optional<std::string> value = given.text(each.name)) {
      fields[std::string{each.name}] = *value;
    }
  }
  const bool was_open = arguments.url.empty() ? close_in_store(config, fields)
                                              : close_through_daemon(arguments.url, fields);
  complain(was_open ? fmt::format("Closed {}.", month->name)
                    : fmt::format("{} was closed already, and stays as issued.", month->name));
}

}  // namespace fleetpulse::cli
