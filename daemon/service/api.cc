#include "daemon/service/api.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <thread>
#include <utility>

#include "answers/feeds/questions.h"
#include "answers/text.h"
#include "base/text.h"
#include "base/threads/abandonment.h"
#include "daemon/metrics/scrape.h"
#include "daemon/page/page.h"
#include "daemon/service/backups.h"
#include "daemon/service/content_encoding.h"
#include "daemon/service/decoding.h"
#include "daemon/service/imports.h"
#include "daemon/service/operations.h"
#include "daemon/service/process.h"
#include "daemon/service/remote_write.h"
#include "daemon/service/worker_pool.h"

namespace fleetpulse::service {
namespace {

using http::Call;
using http::Problem;
using http::Responder;
using http::Response;
using http::Right;

/// A body up to this size holds one request, even with many candidates, and is quick to answer.
constexpr std::size_t kMaxQuickPredictionBytes = 16'384;

/// At most eight, since the server's one thread cannot keep more than that busy.
std::size_t prediction_threads() {
  return std::clamp(std::thread::hardware_concurrency(), 2U, 8U);
}

/// A waiting prediction holds a connection, so most connections are kept for events and reports.
std::size_t max_waiting_predictions(std::size_t max_connections) {
  return std::max(max_connections / 4, prediction_threads());
}

Response plain_text(std::string body) {
  return {.content_type = http::kPlainText, .body = std::move(body)};
}

http::Handler at_once(Answer answer) {
  return [answer = std::move(answer)](const Call& /*call*/, const Responder& respond) {
    respond(answer());
  };
}

std::string index_of(const http::Router& router) {
  answers::Table table("lll", {});
  for (const http::Route& route : router.routes()) {
    const std::string query = fmt::format("?{}=", fmt::join(route.query_names(), "=&"));
    if (route.path != "/routes") {
      table.add({std::string{route.method},
                 std::string{route.path} + (route.query.empty() ? "" : query),
                 std::string{route.summary}});
    }
  }
  return "fleetpulse\n\n" + table.to_string();
}

std::function<void(Outcome)> acknowledging(const Responder& respond,
                                           std::optional<std::string> import_id = {}) {
  return [respond, id = std::move(import_id)](Outcome outcome) {
    outcome.acknowledgement.import_id = id;
    respond(outcome.failure ? Problem(http::kUnavailable, *outcome.failure).to_response()
                            : Response{.body = json::to_line(outcome.acknowledgement,
                                                             answers::describe_acknowledgement)});
  };
}

/// Stops soon after the client hangs up, and sends a long answer in parts.
Response answer_in_turn(Turns& turns, Engine& engine, Call call,
                        const std::function<std::string(const answers::Asking&)>& as_json) {
  Turns::Turn turn{turns};
  const auto stop_if_abandoned = [&] {
    if (call.has_hung_up && call.has_hung_up()) {
      throw Problem(http::kUnavailable, "the client hung up");
    }
  };
  stop_if_abandoned();
  const AbandonmentCheck check{stop_if_abandoned};
  if (call.send_part) {
    call.send_part = [&turn, send = call.send_part](std::string part) {
      turn.go_on_as_long_answer();
      send(std::move(part));
    };
  }
  return engine.answer(call, [&](const state::Snapshot& snapshot, const auto& send_part) {
    return as_json({snapshot, call.parameters, send_part});
  });
}

Response response_of(answers::PredictionReply reply) {
  if (!reply.ok) {
    throw Problem(http::kBadRequest, reply.body, reply.field);
  }
  return {.body = std::move(reply.body) + '\n'};
}

}  // namespace

Api::Api(const Current<const InForce>& in_force, const Latest& latest, predict::Service& predictor,
         Engine& engine, Intake& intake, const notices::Service& notice_service,
         routing::Service& routing_service, const collect::Service& collector_service,
         std::size_t max_connections)
    : in_force_(in_force),
      latest_(latest),
      predictor_(predictor),
      engine_(engine),
      intake_(intake),
      notices_(notice_service),
      routing_(routing_service),
      collectors_(collector_service),
      quick_predictions_(prediction_threads(), max_waiting_predictions(max_connections),
                         Precedence::kFirst) {}

http::Router Api::router() {
  http::Router router([this](const http::Request& head, Right needed) {
    return in_force_.get()->access.refusal_of(head, needed);
  });
  const auto index = std::make_shared<std::string>();
  Handlers by_name = handlers();
  by_name["list_routes"] = at_once([index] { return plain_text(*index); });
  for (const http::Tag& subject : api_by_subject()) {
    for (const http::Operation& operation : subject.operations) {
      router.add(operation, by_name.at(operation.name));
    }
  }
  engine_.add_routes(router);
  *index = index_of(router);
  return router;
}

Api::Handlers Api::handlers() {
  Handlers by_name{
      {"get_health", at_once([] { return plain_text("ok\n"); })},
      {"get_readiness",
       [this](const Call& call, const Responder& respond) { respond(readiness(call.request)); }},
      {"get_metrics",
       [this](const Call& call, const Responder& respond) {
         read_on(scrapes_, call, [this] { return scrape(); }, respond);
       }},
      {"list_notices",
       [this](const Call& call, const Responder& respond) {
         const auto answer = [this, given = call.parameters] {
           return Response{.body = notices_.list(given)};
         };
         read_on(queries_.direct, call, answer, respond);
       }},
      {"send_events", std::bind_front(&Api::post_events, this)},
      {"check_import", std::bind_front(&Api::post_import_check, this)},
      {"export_facts", asking(queries_,
                              [](const answers::Asking& asked) {
                                return export_page(asked.snapshot, asked.parameters);
                              })},
      {"remote_write", std::bind_front(&Api::post_remote_write, this)},
      {"back_up", std::bind_front(&Api::post_backup, this)},
      {"predict", std::bind_front(&Api::post_predict, this)},
      {"predict_inference", std::bind_front(&Api::post_predict_inference, this)},
      {"route", std::bind_front(&Api::post_route, this)},
      {"route_pod", std::bind_front(&routing::Service::admit, &routing_)},
      {"get_advice",
       [this](const Call& call, const Responder& respond) {
         read_on(
             queries_.direct, call, [this] { return Response{.body = routing_.uptake_json()}; },
             respond);
       }},
      {"get_models",
       at_once([this] { return Response{.body = predictor_.describe_models() + '\n'}; })},
      {"pin_model",
       changing_models([this](const auto& given) { predictor_.pin(kModelVersion(given)); })},
      {"roll_back_model", changing_models([this](const auto&) { predictor_.roll_back(); })},
      {"unpin_model", changing_models([this](const auto&) { predictor_.unpin(); })},
      {"get_page", at_once([] { return page::serve("index.html"); })},
      {"get_page_file",
       [](const Call& call, const Responder& respond) {
         respond(page::serve(call.parameters.text("file").value_or("")));
       }},
      {"get_openapi", at_once([] {
         static const std::string document = openapi_document();
         return Response{.body = document};
       })},
      {"get_event_schema", at_once([] {
         static const std::string document = event_schema_document();
         return Response{.body = document};
       })}};
  for (const answers::Subject& subject : answers::subjects()) {
    for (const answers::Question& question : subject.questions) {
      by_name[question.name] =
          asking(question.is_quick ? job_lookups_ : queries_, question.answer.as_json);
    }
  }
  by_name["get_feeds"] = asking(queries_, [this](const answers::Asking& asked) {
    return answers::feeds_json(asked, collectors_.statuses());
  });
  return by_name;
}

http::Handler Api::asking(QueryWorkers& workers,
                          std::function<std::string(const answers::Asking&)> as_json) {
  return
      [this, &workers, as_json = std::move(as_json)](const Call& call, const Responder& respond) {
        const bool is_forwarded = call.request.headers.contains(kForwardedHeader);
        Turns& turns = is_forwarded ? workers.forwarded_turns : workers.direct_turns;
        const auto answer = [this, &turns, as_json, call] {
          return answer_in_turn(turns, engine_, call, as_json);
        };
        read_on(is_forwarded ? workers.forwarded : workers.direct, call, answer, respond);
      };
}

http::Handler Api::changing_models(std::function<void(const http::Parameters&)> change) {
  return [this, change = std::move(change)](const Call& call, const Responder& respond) {
    const auto answer = [this, change, parameters = call.parameters] {
      try {
        change(parameters);
      } catch (const std::invalid_argument& no_such_model) {
        throw Problem(http::kNotFound, no_such_model.what());
      }
      return Response{.body = predictor_.describe_models() + '\n'};
    };
    answer_on(queries_.direct, answer, respond);
  };
}

void Api::post_events(Call call, const Responder& respond) {
  http::Fields& headers = call.request.headers;
  check_content_encoding(call.request);  // The decoder unpacks gzip, declared or not.
  formats::DecodeOptions options = decode_options(call.parameters, in_force_.get()->config);
  if (options.format == formats::Format::kAuto &&
      absl::StartsWithIgnoreCase(headers["content-type"], "text/csv")) {
    options.format = formats::Format::kCsv;
  }
  kForceImport(call.parameters);  // A bad value is refused even where it would not matter.
  if (!kImportName(call.parameters)) {
    intake_.submit({std::move(call.request.body), std::move(options), acknowledging(respond)});
    return;
  }
  auto import = [this, given = std::move(call), reading = std::move(options), respond]() mutable {
    try {
      join_import(engine_, intake_, given.parameters, given.request.body, reading);
      intake_.submit(
          {std::move(given.request.body), reading, acknowledging(respond, reading.import_id)});
    } catch (const std::exception& error) {
      respond(http::response_for(error));
    }
  };
  if (!imports_.try_run(std::move(import))) {
    throw Problem(http::kUnavailable, kTooManyBodies);
  }
}

void Api::post_import_check(Call call, const Responder& respond) {
  check_content_encoding(call.request);
  auto answer = [this, options = decode_options(call.parameters, in_force_.get()->config),
                 body = std::move(call.request.body)] {
    refuse_doubled_history(engine_, body, options);
    return Response{.body = "{}\n"};
  };
  answer_on(imports_, std::move(answer), respond);
}

void Api::post_remote_write(Call call, const Responder& respond) {
  auto take = [this, respond, request = std::move(call.request),
               options = decode_options(call.parameters, in_force_.get()->config)] {
    try {
      take_remote_write(request, options, intake_, respond);
    } catch (const std::exception& error) {
      respond(http::response_for(error));
    }
  };
  if (!remote_writes_.try_run(std::move(take))) {
    throw Problem(http::kUnavailable, kTooManyBodies);
  }
}

void Api::post_predict(Call call, const Responder& respond) {
  check_content_encoding(call.request);
  const bool is_quick = call.request.body.size() <= kMaxQuickPredictionBytes &&
                        !is_gzip(call.request.body) && !trim(call.request.body).starts_with('[');
  if (auto reply = is_quick ? predict_on_server_thread(call.request.body) : std::nullopt) {
    respond(response_of(*std::move(reply)));
    return;
  }
  auto answer = [this, body = std::move(call.request.body)] {
    return response_of(routing_.predict(unpacked(body)));
  };
  answer_on(is_quick ? quick_predictions_ : slow_predictions_, std::move(answer), respond);
}

/// Waking a worker, and being woken by it, takes about as long as a small look-up, and on a busy
/// machine each waits for a core. Workers take over when requests queue, or turn out to be slow.
std::optional<answers::PredictionReply> Api::predict_on_server_thread(std::string_view body) {
  constexpr std::size_t kMaxBytes = 2048;
  constexpr std::chrono::milliseconds kSlow{1};
  constexpr int kRestPerSlowTime = 10;
  take_precedence(Precedence::kFirst);
  const auto began = std::chrono::steady_clock::now();
  if (body.size() > kMaxBytes || began < server_is_rested_at_ || !quick_predictions_.is_idle()) {
    return std::nullopt;
  }
  std::optional<answers::PredictionReply> reply = routing_.predict_without_waiting(body);
  const auto took = std::chrono::steady_clock::now() - began;
  server_is_rested_at_ = began + took + (took < kSlow ? took / 4 : took * kRestPerSlowTime);
  return reply;
}

void Api::post_route(Call call, const Responder& respond) {
  check_content_encoding(call.request);
  const bool is_quick =
      call.request.body.size() <= kMaxQuickPredictionBytes && !is_gzip(call.request.body);
  auto answer = [this, body = std::move(call.request.body)] {
    return Response{.body = routing_.route(unpacked(body))};
  };
  answer_on(is_quick ? quick_predictions_ : slow_predictions_, std::move(answer), respond);
}

void Api::post_predict_inference(Call call, const Responder& respond) {
  check_content_encoding(call.request);
  auto answer = [this, body = std::move(call.request.body)] {
    return response_of(predictor_.predict_inference(unpacked(body)));
  };
  answer_on(inference_predictions_, std::move(answer), respond);
}

void Api::post_backup(const Call& call, const Responder& respond) {
  const auto answer = [this, parameters = call.parameters] {
    return Response{
        .body = back_up(latest_.get()->snapshot->store, in_force_.get()->config, parameters)};
  };
  answer_on(backups_, answer, respond);
}

Response Api::scrape() const {
  const auto publication = latest_.get();
  const metrics::Health health{.version = std::string(version()),
                               .ready = !why_not_ready(*publication),
                               .last_commit = publication->last_commit,
                               .kafka = publication->kafka,
                               .model = predictor_.status(),
                               .advice = routing_.uptake_if_ready(),
                               .settings = in_force_.get()->health,
                               .notices = notices_.health(),
                               .collectors = collectors_.statuses()};
  return {.content_type = metrics::kContentType,
          .body = metrics::scrape(*engine_.exported(), health)};
}

std::optional<std::string> Api::why_not_ready(const Publication& publication) const {
  std::optional<std::string> reason = publication.why_not_ready();
  return reason ? reason : intake_.problem();
}

Response Api::readiness(const http::Request& request) const {
  std::optional<std::string> reason = why_not_ready(*latest_.get());
  if (reason && in_force_.get()->access.refusal_of(request, Right::kRead)) {
    reason = "not ready; a caller who may read is told why";  // The reason names brokers.
  }
  return reason ? Problem(http::kUnavailable, *reason).to_response() : plain_text("ready\n");
}

}  // namespace fleetpulse::service
