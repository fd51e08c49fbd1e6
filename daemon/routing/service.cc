#include "daemon/routing/service.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <iterator>
#include <nlohmann/json.hpp>
#include <utility>

#include "answers/prediction/throughput_lookup.h"
#include "answers/routing/choice.h"
#include "answers/routing/uptake.h"
#include "base/http/problem.h"
#include "base/json/writer.h"
#include "base/numbers.h"
#include "base/text.h"
#include "connectors/formats/kubernetes/admission.h"
#include "daemon/routing/advice_log.h"
#include "daemon/service/process.h"
#include "models/goodput/running_attempt.h"
#include "state/fold/memo.h"

namespace fleetpulse::routing {
namespace {

using std::chrono::steady_clock;

constexpr http::Text kWebhookTimeout{
    "timeout", "DURATION",
    "The API server's own, such as 1s. The pod is admitted unchanged after a tenth of it"};
constexpr const char* kUptakeMemo = "uptake of advice";
/// A job's pods that come within this time of its first get the same advice, started or not.
constexpr Duration kGangArrival = 10 * kMinute;

/// An API server waits at least a second, which is longer than a submission should be held up.
steady_clock::duration time_allowed(const http::Parameters& given) {
  const std::string timeout = kWebhookTimeout(given).value_or("1s");
  std::string_view rest = timeout;
  const int seconds = parse_plain<int>(take_until(rest, 's')).value_or(1);
  return std::clamp(seconds, 1, 30) * std::chrono::milliseconds{100};
}

answers::Choice choose_and_log(const nlohmann::json& request, const predict::Service& predictor,
                               AdviceLog& advice_log) {
  answers::Choice choice;
  predictor.consult([&](const answers::ThroughputAdvisor& advisor) {
    choice = answers::choose_hardware(request, advisor, service::wall_clock());
  });
  if (choice.advice) {
    advice_log.add(*choice.advice);
  }
  return choice;
}

nlohmann::json annotation_of(const formats::FlexiblePod& pod) {
  nlohmann::json request = pod.request_json.empty()
                               ? nlohmann::json::object()
                               : nlohmann::json::parse(pod.request_json, nullptr, false);
  if (!request.is_object()) {
    throw answers::BadPredictionRequest(std::string{formats::kRequestAnnotation},
                                        "must be a JSON object");
  }
  return request;
}

/// The pod's annotation may describe the job, but cannot widen its choice of hardware.
nlohmann::json request_for(const formats::FlexiblePod& pod, const std::string& cluster) {
  nlohmann::json request = annotation_of(pod);
  request.emplace("gpus", pod.gpus);
  request.emplace("team", pod.name_space);
  request["gpus_per_node"] = pod.gpus;
  request["cluster"] = cluster;
  request["job"] = pod.job;
  request["candidates"] = pod.types;
  return request;
}

bool is_running(const state::Snapshot& snapshot, const std::string& cluster,
                const std::string& job) {
  const auto found = snapshot.clusters.find(cluster);
  return found != snapshot.clusters.end() &&
         std::ranges::any_of(found->second.running,
                             [&](const auto& attempt) { return attempt->job == job; });
}

/// What the pod's peers were told, if it can follow them.
std::optional<answers::Choice> choice_of_peers(const formats::FlexiblePod& pod,
                                               const std::string& cluster,
                                               const AdviceLog& advice_log,
                                               const state::Snapshot& snapshot) {
  const auto earlier = advice_log.latest_for(cluster, pod.job);
  if (!earlier || (service::wall_clock() - earlier->time > kGangArrival &&
                   !is_running(snapshot, cluster, pod.job))) {
    return std::nullopt;
  }
  answers::Choice choice{.reason = earlier->reason, .advice = *earlier};
  std::ranges::copy_if(earlier->names, std::back_inserter(choice.hardware),
                       [&](const auto& name) { return std::ranges::count(pod.types, name) > 0; });
  return choice.hardware.empty() ? std::nullopt : std::optional{std::move(choice)};
}

/// Promises the GPUs of a pod that follows its peers, unless the promise to the first covers them.
void promise_follower(const formats::FlexiblePod& pod, const std::string& cluster,
                      const answers::Choice& followed, const predict::Service& predictor) {
  const bool is_first_promise_open = followed.advice->mode == Mode::kApply &&
                                     service::wall_clock() - followed.advice->time <
                                         std::chrono::seconds{answers::Promises::kLifetimeS};
  if (is_first_promise_open && annotation_of(pod).contains("gpus")) {
    return;
  }
  nlohmann::json request = request_for(pod, cluster);
  request["candidates"] = followed.hardware;
  predictor.consult([&](const answers::ThroughputAdvisor& advisor) {
    // The whole job's size decides how long it runs.
    throughput::Option option =
        advisor.advise(advisor.read(answers::RequestReader{request, ""})).options.front();
    option.gpus = pod.gpus;
    advisor.promise(option);
  });
}

auto uptake_from(std::shared_ptr<const AdviceLog> advice_log) {
  return [advice_log = std::move(advice_log)](const state::Snapshot& snapshot) {
    return answers::report_uptake(advice_log->within_max_age(service::wall_clock()), snapshot);
  };
}

}  // namespace

std::vector<http::Operation> operations() {
  const json::Shape review = [](json::Definitions& /*unused*/, json::Schema& into) {
    into = {{"type", "object"}, {"description", "An AdmissionReview of admission.k8s.io/v1"}};
  };
  return {{.name = "route",
           .method = "POST",
           .path = "/v1/route",
           .summary = "Choose among the hardware that a job can run on",
           .body = {{http::kJson, answers::route_request_shape()}},
           .answer = {{http::kJson, json::shape_of<answers::Choice>(answers::describe_choice)}},
           .needs = http::Right::kRead},
          {.name = "route_pod",
           .method = "POST",
           .path = "/v1/route/kubernetes/{mode}/{cluster}",
           .summary = "Set a pod's node affinity, as a mutating webhook",
           .description = "The mode is `apply`, or `record` to annotate the pod and no more.",
           .query = {kWebhookTimeout},
           .body = {{http::kJson, review}},
           .answer = {{http::kJson, review}},
           .errors = {http::kNotFound},
           .needs = http::Right::kRead},
          {.name = "get_advice",
           .path = "/v1/advice",
           .summary = "Say how often advice on hardware was followed, and what that saved",
           .answer = {{http::kJson,
                       json::shape_of<answers::UptakeReport>(answers::describe_uptake_report)}}}};
}

Service::Service(const std::filesystem::path& data_dir, const predict::Service& predictor,
                 const service::Latest& latest)
    : predictor_(predictor), latest_(latest), log_(std::make_shared<AdviceLog>(data_dir)) {}

answers::PredictionReply Service::predict(std::string_view body) const {
  std::vector<GivenAdvice> given;
  const auto note = [&](const answers::RequestReader& request, const throughput::Advice& advice) {
    if (auto counted = answers::advice_to_count(request, advice.options, service::wall_clock())) {
      given.push_back(*std::move(counted));
    }
  };
  answers::PredictionReply reply;
  predictor_.consult([&](const answers::ThroughputAdvisor& advisor) {
    reply = answers::look_up_throughput(body, advisor, note);
  });
  for (GivenAdvice& advice : reply.ok ? std::span{given} : std::span<GivenAdvice>{}) {
    log_->add(std::move(advice));
  }
  return reply;
}

std::optional<answers::PredictionReply> Service::predict_without_waiting(
    std::string_view body) const {
  // Advice to a named job is written to the log. An escape could spell that key too.
  if (body.find(R"("job")") != std::string_view::npos ||
      body.find("\\u00") != std::string_view::npos) {
    return std::nullopt;
  }
  return predictor_.predict_if_warm(body);
}

std::string Service::route(std::string_view body) const {
  try {
    const auto request = nlohmann::json::parse(body, nullptr, false);
    return json::to_line(choose_and_log(request, predictor_, *log_), answers::describe_choice);
  } catch (const answers::BadPredictionRequest& error) {
    throw http::Problem(http::kBadRequest, error.what(), error.field());
  }
}

void Service::admit(const http::Call& call, const http::Responder& respond) {
  const auto deadline = steady_clock::now() + time_allowed(call.parameters);
  const bool is_applied = call.parameters.choice<Mode>("mode") == Mode::kApply;
  const std::optional<formats::Admission> admission = formats::read_admission(call.request.body);
  if (!admission) {
    throw http::Problem(http::kBadRequest, "the body is not an AdmissionReview with a request");
  }
  const auto advise = std::make_shared<std::packaged_task<formats::PodChange()>>(
      [=, this, cluster = call.parameters.text("cluster").value_or("")] {
        return steady_clock::now() < deadline ? change_for(*admission, cluster, is_applied)
                                              : formats::PodChange{};
      });
  const auto reply = [=, change = advise->get_future().share()] {
    const bool is_ready = change.wait_until(deadline) == std::future_status::ready;
    return http::Response{
        .body = formats::admission_response(
            *admission, is_ready
                            ? change.get()
                            : formats::PodChange{.warning = "fleetpulse had no advice in time"})};
  };
  if (admission->pod && pod_advice_.try_run([advise] { (*advise)(); })) {
    service::answer_on(pod_deadlines_, reply, respond);
  } else {
    respond({.body = formats::admission_response(*admission)});
  }
}

formats::PodChange Service::change_for(const formats::Admission& admission,
                                       const std::string& cluster, bool is_applied) const {
  const formats::FlexiblePod& pod = *admission.pod;
  std::optional choice = choice_of_peers(pod, cluster, *log_, *latest_.get()->snapshot);
  std::string warning;
  try {
    if (!choice) {
      nlohmann::json request = request_for(pod, cluster);
      request["mode"] = name_of(is_applied ? Mode::kApply : Mode::kRecord);
      request["dry_run"] = admission.is_dry_run;
      choice = choose_and_log(request, predictor_, *log_);
    } else if (is_applied && !admission.is_dry_run) {
      promise_follower(pod, cluster, *choice, predictor_);
    }
  } catch (const answers::BadPredictionRequest& error) {
    if (!choice) {
      return {.warning = "fleetpulse left the pod as it was: " + printable(error.what())};
    }
    warning = "fleetpulse kept the pod with its peers, but: " + printable(error.what());
  }
  if (choice->hardware.empty()) {
    return {.advice = "no choice: " + choice->reason};
  }
  return {.preferred_types = is_applied ? choice->hardware : std::vector<std::string>{},
          .advice = fmt::format("{} {}: {}", is_applied ? "chose" : "would choose",
                                fmt::join(choice->hardware, " or "), choice->reason),
          .warning = std::move(warning)};
}

void Service::mask(const ErasedUsers& users) {
  log_->mask(users);
}

std::string Service::uptake_json() const {
  const auto snapshot = latest_.get()->snapshot;
  return json::to_line(*snapshot->memo->get(kUptakeMemo, *snapshot, uptake_from(log_)),
                       answers::describe_uptake_report);
}

std::shared_ptr<const answers::UptakeReport> Service::uptake_if_ready() const {
  const auto snapshot = latest_.get()->snapshot;
  return snapshot->memo->try_get(kUptakeMemo, *snapshot, uptake_from(log_));
}

}  // namespace fleetpulse::routing
