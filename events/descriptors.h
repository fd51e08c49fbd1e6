#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "events/declaration.h"

namespace fleetpulse {

using FeatureValue = std::variant<double, std::string>;
using Features = std::map<std::string, FeatureValue, std::less<>>;

inline constexpr std::string_view kDefaultUnit = "samples";

/// What a job says about itself. An empty string, list or optional is absent.
struct Descriptors {
  std::string hardware;
  std::optional<double> gpus;
  std::vector<std::string> nodes;  ///< Expanded, sorted and distinct.
  std::string workload;
  std::string model;
  std::string run;
  std::string job_class;
  std::optional<double> batch_size;
  std::optional<double> seq_len;
  std::optional<double> params;
  std::string precision;
  std::optional<double> tp;
  std::optional<double> pp;
  std::optional<double> dp;
  std::string unit;
  std::optional<double> total_steps;
  std::string user;
  std::string team;
  std::string priority;  ///< A word or a number, as the site has it.
  std::string kind;
  std::optional<double> time_limit_s;
  std::optional<double> min_runtime_s;
  Features features;
  std::string gpu_indices;  ///< As `format_gpu_indices` writes them.
  std::optional<double> power_limit_watts;

  bool operator==(const Descriptors&) const = default;
};

namespace events {

inline constexpr auto kJobKinds = names("batch", "interactive", "debug");
inline constexpr EventTypeSet kJobsAndSamples = "job.* pod.* inference.sample";

template <>
inline constexpr auto kDeclarations<Descriptors> = FieldList{
    field(0, "hardware", &Descriptors::hardware,
          {.required = "inference.sample",
           .optional = kJobEventTypes,
           .about = "The type of accelerator"}),
    field(1, "gpus", &Descriptors::gpus, {.optional = kJobEventTypes, .most = kMaxGpus}),
    field(2, "nodes", &Descriptors::nodes,
          {.optional = kJobEventTypes, .about = "Names, or a Slurm hostlist"}),
    field(3, "workload", &Descriptors::workload,
          {.optional = kJobEventTypes, .about = "The recurring job that this is an instance of"}),
    field(4, "model", &Descriptors::model,
          {.required = "inference.sample", .optional = kJobEventTypes}),
    field(5, "run", &Descriptors::run,
          {.optional = kJobEventTypes, .about = "The training run, where one is a chain of jobs"}),
    field(6, "class", &Descriptors::job_class,
          {.optional = kJobEventTypes,
           .about = "One of a few words that the site chooses, such as pretraining"}),
    field(7, "batch_size", &Descriptors::batch_size,
          {.optional = kJobsAndSamples, .about = "The global batch"}),
    field(8, "seq_len", &Descriptors::seq_len, {.optional = kJobEventTypes}),
    field(9, "params", &Descriptors::params, {.optional = kJobsAndSamples}),
    field(10, "precision", &Descriptors::precision, {.optional = kJobsAndSamples}),
    field(11, "tp", &Descriptors::tp, {.optional = kJobsAndSamples}),
    field(12, "pp", &Descriptors::pp, {.optional = kJobEventTypes}),
    field(13, "dp", &Descriptors::dp, {.optional = kJobEventTypes}),
    field(14, "unit", &Descriptors::unit,
          {.optional = kJobEventTypes, .about = "Of throughput: samples by default"}),
    field(15, "total_steps", &Descriptors::total_steps,
          {.optional = kJobEventTypes, .most = kMaxStep}),
    field(16, "user", &Descriptors::user, {.optional = kJobEventTypes}),
    field(17, "team", &Descriptors::team,
          {.optional = kJobEventTypes, .about = "A path such as research/nlp"}),
    field(18, "priority", &Descriptors::priority, {.optional = kJobEventTypes}),
    field(19, "kind", &Descriptors::kind, {.optional = kJobEventTypes, .choices = kJobKinds}),
    field(20, "time_limit_s", &Descriptors::time_limit_s,
          {.optional = kJobEventTypes, .most = kMaxTimeLimitSeconds, .zero = Zero::kRejected}),
    field(21, "min_runtime_s", &Descriptors::min_runtime_s,
          {.optional = kJobEventTypes,
           .most = kMaxTimeLimitSeconds,
           .about = "How long it must run before it may be preempted"}),
    field(22, "features", &Descriptors::features, {.optional = kJobsAndSamples}),
    field(23, "gpu_indices", &Descriptors::gpu_indices,
          {.optional = kJobEventTypes,
           .holds = Holds::kGpuIndices,
           .about = "Which GPUs it was given: 0-3 on each of its nodes, or gx01:0-3;gx02:0,2"}),
    field(24, "power_limit_watts", &Descriptors::power_limit_watts,
          {.optional = kJobEventTypes,
           .zero = Zero::kRejected,
           .about = "The power cap of each GPU"}),
};

}  // namespace events

/// Calls `visit(public name, pointer to member)` for every descriptor.
template <class Visit>
constexpr void for_each_descriptor(Visit&& visit) {
  events::kDeclarations<Descriptors>.apply(
      [&](const auto&... each) { (visit(each.name, each.member), ...); });
}

/// Whether an optional has a value, or a string, list or map is not empty.
template <class Value>
constexpr bool is_present(const Value& value) {
  if constexpr (requires { value.has_value(); }) {
    return value.has_value();
  } else {
    return !value.empty();
  }
}

/// Replaces whatever `newer` states and keeps the rest. Features are replaced one by one.
void overlay(Descriptors& into, const Descriptors& newer);

}  // namespace fleetpulse
