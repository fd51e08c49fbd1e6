#include "daemon/service/operations.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "answers/input/acknowledgement.h"
#include "answers/input/backups.h"
#include "answers/notices/listing.h"
#include "answers/prediction/shapes.h"
#include "connectors/formats/json/event_schema.h"
#include "daemon/routing/service.h"
#include "daemon/service/backups.h"
#include "daemon/service/decoding.h"
#include "daemon/service/imports.h"
#include "daemon/service/process.h"
#include "daemon/service/remote_write.h"

namespace fleetpulse::service {
namespace {

using http::Content;
using http::Operation;

Content json_content(json::Shape shape) {
  return {{http::kJson, std::move(shape)}};
}

Content one_or_many(const json::Shape& shape) {
  return json_content([shape](json::Definitions& definitions, json::Schema& into) {
    json::Schema one;
    shape(definitions, one);
    into = {{"anyOf", {one, {{"type", "array"}, {"items", one}}}}};
  });
}

Operation operation_of(const answers::Question& question) {
  const bool names_things =
      question.path.find('{') != std::string_view::npos ||
      std::ranges::count(question.parameters, "cluster", &http::Parameter::name) > 0 ||
      std::ranges::count(question.parameters, "import", &http::Parameter::name) > 0;
  return {.name = question.name,
          .path = question.path,
          .summary = question.summary,
          .query = question.parameters,
          .answer = json_content(question.answer.shape),
          .errors = names_things ? std::vector{http::kNotFound} : std::vector<int>{}};
}

Operation sending_events() {
  Content body = one_or_many(formats::event_shape());
  body.insert(body.end(), {{"text/csv", {}}, {"text/plain", {}}});
  return {.name = "send_events",
          .method = "POST",
          .path = "/v1/events",
          .summary = "Take events",
          .description =
              "Plain text is JSON Lines, or any other format that fleetpulse reads. The status is "
              "200 even when some events were rejected, and means that the rest are durable. "
              "Sending an event twice changes nothing.",
          .query = {kInputCluster, kInputFormat, kInputSource, kInputJob, kInputNode,
                    kInputTimeZone, kImportName, kForceImport},
          .body = body,
          .answer = json_content(
              json::shape_of<answers::Acknowledgement>(answers::describe_acknowledgement)),
          .errors = {http::kConflict}};
}

std::vector<Operation> prediction_operations() {
  constexpr std::string_view kBatches = "An array of requests gets an array of responses.";
  const Content models = json_content(answers::models_shape());
  return {{.name = "get_models",
           .path = "/v1/models",
           .summary = "Describe the models behind predictions",
           .answer = models},
          {.name = "pin_model",
           .method = "POST",
           .path = "/v1/models/pin",
           .summary = "Serve one model until it is unpinned",
           .query = {kModelVersion},
           .answer = models,
           .errors = {http::kNotFound}},
          {.name = "roll_back_model",
           .method = "POST",
           .path = "/v1/models/roll-back",
           .summary = "Pin the model before the serving one",
           .answer = models,
           .errors = {http::kNotFound}},
          {.name = "unpin_model",
           .method = "POST",
           .path = "/v1/models/unpin",
           .summary = "Let the next training take over",
           .answer = models},
          {.name = "predict",
           .method = "POST",
           .path = "/v1/predict",
           .summary = "Rank hardware for a job",
           .description = kBatches,
           .body = one_or_many(answers::prediction_request_shape()),
           .answer = one_or_many(answers::prediction_shape()),
           .needs = http::Right::kRead},
          {.name = "predict_inference",
           .method = "POST",
           .path = "/v1/predict/inference",
           .summary = "Rank hardware for serving a model",
           .description = kBatches,
           .body = one_or_many(answers::inference_request_shape()),
           .answer = one_or_many(answers::inference_prediction_shape()),
           .needs = http::Right::kRead}};
}

std::vector<Operation> daemon_operations() {
  const Content plain{{"text/plain", {}}};
  const Content any_object = json_content(
      [](json::Definitions& /*unused*/, json::Schema& into) { into = {{"type", "object"}}; });
  return {{.name = "get_health",
           .path = "/healthz",
           .summary = "Say that it is alive",
           .answer = plain,
           .needs = http::Right::kNone,
           .is_vital = true},
          {.name = "get_readiness",
           .path = "/readyz",
           .summary = "Say whether it has caught up",
           .answer = plain,
           .needs = http::Right::kNone,
           .is_vital = true},
          {.name = "get_metrics",
           .path = "/metrics",
           .summary = "Give Prometheus its metrics",
           .answer = plain,
           .is_vital = true},
          {.name = "back_up",
           .method = "POST",
           .path = "/v1/backup",
           .summary = "Back the store up to the configured folder",
           .query = {kBackupsKept},
           .answer = json_content(json::shape_of<answers::Backups>(answers::describe_backups)),
           .errors = {http::kConflict}},
          {.name = "get_page",
           .path = "/",
           .summary = "Show the status page",
           .answer = {{"text/html", {}}}},
          {.name = "get_page_file",
           .path = "/page/{file}",
           .summary = "Give one of the status page's files",
           .answer = {{"text/*", {}}, {"image/svg+xml", {}}},
           .errors = {http::kNotFound}},
          {.name = "get_openapi",
           .path = "/openapi.json",
           .summary = "Describe this API",
           .answer = any_object},
          {.name = "get_event_schema",
           .path = "/event.schema.json",
           .summary = "Describe events",
           .answer = any_object},
          {.name = "list_routes",
           .path = "/routes",
           .summary = "List the other routes",
           .answer = plain}};
}

}  // namespace

const std::vector<http::Tag>& api_by_subject() {
  static const std::vector<http::Tag> all = [] {
    std::vector<http::Tag> tags;
    for (const answers::Subject& subject : answers::subjects()) {
      http::Tag& tag = tags.emplace_back(http::Tag{subject.name, subject.summary});
      for (const answers::Question& question : subject.questions) {
        if (!question.path.empty()) {
          tag.operations.push_back(operation_of(question));
        }
      }
      if (subject.name == "events") {
        tag.operations.insert(tag.operations.end(), {sending_events(), remote_write_operation(),
                                                     import_check_operation(), export_operation()});
      }
    }
    tags.push_back(
        {"notices", "Trouble that someone should hear of", {answers::notices_operation()}});
    tags.push_back({"prediction",
                    "Which hardware suits a job or a served model, and the models behind that",
                    prediction_operations()});
    tags.push_back(
        {"routing", "Schedulers' hooks, and what their advice saves", routing::operations()});
    tags.push_back({"daemon", "Health, metrics, backups, the status page, and this description",
                    daemon_operations()});
    return tags;
  }();
  return all;
}

std::string openapi_document() {
  return http::openapi_document(version(), api_by_subject());
}

std::string event_schema_document() {
  return http::schema_document("A fleetpulse event", formats::event_shape());
}

}  // namespace fleetpulse::service
