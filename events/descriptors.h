#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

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

  bool operator==(const Descriptors&) const = default;
};

/// Calls `visit(public name, pointer to member)` for every descriptor. The order is part of the
/// store's format: add new descriptors at the end.
template <class Visit>
constexpr void for_each_descriptor(Visit&& visit) {
  visit("hardware", &Descriptors::hardware);
  visit("gpus", &Descriptors::gpus);
  visit("nodes", &Descriptors::nodes);
  visit("workload", &Descriptors::workload);
  visit("model", &Descriptors::model);
  visit("run", &Descriptors::run);
  visit("class", &Descriptors::job_class);
  visit("batch_size", &Descriptors::batch_size);
  visit("seq_len", &Descriptors::seq_len);
  visit("params", &Descriptors::params);
  visit("precision", &Descriptors::precision);
  visit("tp", &Descriptors::tp);
  visit("pp", &Descriptors::pp);
  visit("dp", &Descriptors::dp);
  visit("unit", &Descriptors::unit);
  visit("total_steps", &Descriptors::total_steps);
  visit("user", &Descriptors::user);
  visit("team", &Descriptors::team);
  visit("priority", &Descriptors::priority);
  visit("kind", &Descriptors::kind);
  visit("time_limit_s", &Descriptors::time_limit_s);
  visit("min_runtime_s", &Descriptors::min_runtime_s);
  visit("features", &Descriptors::features);
}

/// Whether a descriptor's value is present.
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
