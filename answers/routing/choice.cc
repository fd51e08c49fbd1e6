#include "answers/routing/choice.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "answers/prediction/throughput_lookup.h"
#include "answers/text.h"
#include "models/routing/extra_wait.h"

namespace fleetpulse::answers {
namespace {

using routing::Mode;
using throughput::Option;

constexpr std::size_t kMaxCountedAlternatives = 16;

constexpr RequestField kGpusPerNode{"gpus_per_node", RequestField::Type::kPositive,
                                    "Pools whose nodes are smaller are passed over"};
constexpr RequestField kMaxExtraWait{
    "max_extra_wait_s", RequestField::Type::kAmount,
    "A pool is passed over if its median wait is this much above the shortest. 600 by default"};
constexpr RequestField kRouteMode{
    "mode", RequestField::Type::kOther, "`record` if the choice will not be acted on",
    [](json::Definitions& /*definitions*/, json::Schema& schema) {
      schema = {{"type", "string"}, {"enum", kNames<Mode>}, {"default", name_of(Mode::kApply)}};
    }};

const RequestForm& route_form() {
  static const RequestForm form = [] {
    RequestForm wider{
        .name = "RouteRequest",
        .fields = job_request_fields(),
        .required = {kCandidatesField.name},
        .example_json = R"({"job": "lm-7", "gpus": 8, "candidates": ["a100", "h100"]})"};
    wider.fields.insert(wider.fields.end(), {kGpusPerNode, kMaxExtraWait, kRouteMode});
    return wider;
  }();
  return form;
}

Mode read_mode(const RequestReader& reader) {
  const std::string name = reader.text(kRouteMode);
  const std::optional<Mode> mode = name.empty() ? Mode::kApply : from_name<Mode>(name);
  if (!mode) {
    reader.refuse(kRouteMode.name,
                  fmt::format("\"{}\" is not one of {}", name, fmt::join(kNames<Mode>, ", ")));
  }
  return *mode;
}

/// Null unless the option's pool is known to be of its hardware alone.
const pools::Pool* typed_pool_of(const Option& option, const pools::Fleet& fleet) {
  if (!option.offer) {
    return nullptr;
  }
  const std::span<const pools::Pool> there = fleet.pools(option.offer->cluster);
  const auto found = std::ranges::find(there, option.offer->pool, &pools::Pool::key);
  return found != there.end() && found->is_hardware_stated && !found->hardware.empty() ? &*found
                                                                                       : nullptr;
}

/// The best option of each pool that could start the job, in their order.
std::vector<Option> options_with_room(std::span<const Option> options, const pools::Fleet& fleet,
                                      double gpus_per_node) {
  std::vector<Option> kept;
  std::set<const pools::Pool*> seen;
  for (const Option& option : options) {
    const pools::Pool* pool = typed_pool_of(option, fleet);
    if (pool != nullptr && option.offer->fits && option.wait_s() &&
        (pool->free.node_gpus == 0 || gpus_per_node <= pool->free.node_gpus) &&
        seen.insert(pool).second) {
      kept.push_back(option);
    }
  }
  return kept;
}

double median_wait_s(const Option& option) {
  return option.wait_s()->p50;
}

std::string wait_in_words(const Option& option) {
  const double wait_s = median_wait_s(option);
  return wait_s < to_seconds(kMinute) ? "under a minute" : hours(wait_s / to_seconds(kHour));
}

std::string comparison(const Option& chosen, const Option& other) {
  if (!other.feasible) {
    return fmt::format("it is not expected to fit in the memory of {}", other.hardware);
  }
  std::vector<std::string> parts;
  if (chosen.throughput && other.throughput) {
    parts.push_back(
        fmt::format("{:.1f} times the speed", chosen.throughput->p50 / other.throughput->p50));
  }
  if (chosen.throughput_per_cost && other.throughput_per_cost) {
    parts.push_back(fmt::format("{:.2f} times the cost",
                                *other.throughput_per_cost / *chosen.throughput_per_cost));
  }
  if (std::max(median_wait_s(chosen), median_wait_s(other)) < to_seconds(kMinute)) {
    parts.emplace_back("no wait expected on either");
  } else {
    parts.push_back(fmt::format("an expected wait of {} against {}", wait_in_words(chosen),
                                wait_in_words(other)));
  }
  return fmt::format("compared with {}, {}", other.hardware, fmt::join(parts, ", "));
}

/// Moves the option to advise to the front. Returns why there is none, if there is none.
std::optional<std::string> pick(std::vector<Option>& options, throughput::Objective objective,
                                double max_extra_wait_s) {
  if (options.size() < 2) {
    return "fewer than two of its types have a known pool that could start it";
  }
  const std::span<const Option> feasible{options.begin(),
                                         std::ranges::find(options, false, &Option::feasible)};
  if (feasible.empty()) {
    return "it is not expected to fit in the memory of any of its types";
  }
  const auto best =
      options.begin() +
      (routing::first_worth_its_wait(feasible, median_wait_s, max_extra_wait_s) - feasible.begin());
  const bool is_sooner = std::ranges::any_of(feasible, [&](const Option& other) {
    return median_wait_s(other) >
           median_wait_s(*best) +
               (objective == throughput::Objective::kFinish ? 0 : max_extra_wait_s);
  });
  if (!best->throughput && !is_sooner && feasible.size() == options.size()) {
    return "nothing predicts its speed yet";
  }
  std::rotate(options.begin(), best, best + 1);
  return std::nullopt;
}

}  // namespace

Choice choose_hardware(const nlohmann::json& request, const ThroughputAdvisor& advisor, Time now) {
  if (!request.is_object()) {
    throw BadPredictionRequest("", "a request must be a JSON object");
  }
  const RequestReader reader{request, ""};
  reader.require(route_form());
  const Mode mode = read_mode(reader);
  const bool is_trial = is_dry_run(reader);
  const double max_extra_wait_s =
      reader.number(kMaxExtraWait).value_or(routing::kDefaultMaxExtraWaitS);
  const throughput::Request asked = advisor.read(reader);
  const std::vector<Option> all = advisor.advise(asked).options;
  std::vector<Option> options =
      options_with_room(all, advisor.fleet(), reader.number(kGpusPerNode).value_or(0));
  std::vector<std::string> remarks{""};
  route_form().note_unknown_fields(request, remarks);
  const std::string after = fmt::to_string(fmt::join(remarks, "; "));
  if (const auto why_not = pick(options, asked.objective, max_extra_wait_s)) {
    return {.reason = *why_not + after};
  }

  const Option& chosen = options.front();
  Choice choice{.cluster = std::string{chosen.offer->cluster},
                .reason = comparison(chosen, options[1]) + after};
  for (const Option& option : all) {
    const std::string& name = asked.candidates[option.candidate].differences.hardware;
    if (option.offer && option.offer->pool == chosen.offer->pool &&
        std::ranges::count(choice.hardware, name) == 0) {
      choice.hardware.push_back(name);
    }
  }
  if (is_trial) {
    return choice;
  }
  if (mode == Mode::kApply) {
    advisor.promise(chosen);
  }
  choice.advice = advice_to_count(reader, options, now);
  if (choice.advice) {
    choice.advice->mode = mode;
    choice.advice->names = choice.hardware;
    choice.advice->reason = choice.reason;
  }
  return choice;
}

std::optional<routing::GivenAdvice> advice_to_count(const RequestReader& request,
                                                    std::span<const Option> options, Time now) {
  routing::GivenAdvice advice{.time = now,
                              .job = request.text({"job"}),
                              .user = request.text({"user"}),
                              .workload = request.text({"workload"})};
  if ((advice.job.empty() && advice.user.empty()) || options.size() < 2 ||
      !options.front().feasible) {
    return std::nullopt;
  }
  const std::string cluster = request.text({"cluster"});
  for (const Option& option : options.first(std::min(options.size(), kMaxCountedAlternatives))) {
    if (option.feasible) {
      advice.alternatives.push_back(
          {option.offer ? std::string{option.offer->cluster} : cluster, option.hardware,
           option.cost_per_hour ? std::optional{*option.cost_per_hour / option.gpus} : std::nullopt,
           option.throughput_per_cost});
    }
  }
  return advice;
}

void describe_choice(json::Object& out, const Choice& choice) {
  out.name("RouteChoice");
  out.field("hardware", choice.hardware,
            "The candidates that mean the chosen pool. Empty if the job is best left as it is");
  out.field("cluster", json::or_null(choice.cluster));
  out.field("reason", choice.reason, "For people");
}

json::Shape route_request_shape() {
  return [](json::Definitions& definitions, json::Schema& into) {
    into = route_form().schema(definitions);
  };
}

}  // namespace fleetpulse::answers
