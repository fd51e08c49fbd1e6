#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/enum_names.h"
#include "models/pools/offer.h"
#include "models/prediction/candidate.h"
#include "models/reliability/goodput_forecast.h"
#include "models/runtime/predictor.h"
#include "models/throughput/interval_scales.h"
#include "models/throughput/memory.h"
#include "models/throughput/model.h"

namespace fleetpulse::throughput {

enum class Objective : std::uint8_t { kCost, kTime, kEffectiveCost, kEnergy, kFinish };

/// What a prediction chiefly rests on.
enum class Basis : std::uint8_t {
  kHistory,  ///< The workload's own runs on this hardware.
  kModel,    ///< The workload's runs on other hardware, or its model type's.
  kSpec,     ///< The hardware's specifications, or the model's size.
  kNone,     ///< Nothing, so there is no prediction.
};

struct Request {
  Key workload = 0;
  Descriptors job;
  std::optional<double> deadline_s;
  Objective objective = Objective::kCost;
  std::vector<prediction::Candidate> candidates;
  std::string cluster;  ///< Empty for any.
  Time priced_at;       ///< The moment whose prices apply.
  IntervalScales interval_scales{};
  std::size_t limit = SIZE_MAX;  ///< How many of the best options are wanted.
};

using runtime::Quantiles;

struct Option {
  std::size_t candidate = 0;  ///< Its index in the request.
  std::string hardware;
  double gpus = 0;
  Basis basis = Basis::kNone;
  int history_runs = 0;  ///< The workload's recent runs on this hardware.
  std::optional<Quantiles> throughput;
  std::optional<Estimate> estimate;  ///< Under its cap, before the interval is scaled or bounded.
  std::optional<double> expected_goodput;
  std::optional<Quantiles> runtime_s;
  std::optional<runtime::Basis> runtime_basis;
  std::optional<double> safe_limit_s;
  std::optional<double> cost_per_hour;
  std::optional<double> cost_total;
  std::optional<double> throughput_per_cost;
  std::optional<double> effective_throughput_per_cost;
  std::optional<double> throughput_per_watt;
  std::optional<double> power_limit_watts;
  std::optional<double> gpu_watts;  ///< The mean draw for each GPU.
  std::optional<double> energy_kwh;
  double energy_risk = 1;  ///< As in `CapEffect`.
  Fit fit = Fit::kLikely;  ///< In memory.
  bool feasible = true;
  std::optional<bool> meets_deadline;  ///< By the median wait and runtime.
  std::vector<std::string> notes;
  std::optional<pools::Offer> offer;  ///< Absent where no pool is known.

  std::optional<Quantiles> wait_s() const { return offer ? offer->wait_s : std::nullopt; }
  /// The median wait and the median runtime together.
  std::optional<double> finish_s() const;
};

struct Advice {
  std::string unit;
  std::vector<Option> options;  ///< Best first.
};

/// Predicts a job's runtime from similar jobs. Used when its work or its speed is not known.
using RuntimeSource = std::function<std::optional<runtime::Forecast>(std::string_view cluster,
                                                                     const Descriptors& job)>;

/// What a job would find in `cluster`, or in any if that is empty. `gpu_watts` is the most that a
/// GPU may draw.
using OfferSource = std::function<std::optional<pools::Offer>(
    std::string_view cluster, const Descriptors& job, std::optional<double> gpu_watts)>;

/// Sets the option's runtime, and its total cost and energy with it.
void set_runtime(const runtime::Forecast& forecast, Option& option);

/// Predicts and ranks the request's candidates. `runs` are the workload's, oldest first.
Advice advise(const Request& request, const Model& model, std::span<const Run> runs,
              const HardwareCatalog& catalog, const reliability::GoodputForecast& forecast = {},
              const RuntimeSource& from_history = {}, const OfferSource& offer_of = {});

}  // namespace fleetpulse::throughput

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::throughput::Objective> =
    fleetpulse::names("cost", "time", "effective_cost", "energy", "finish");
template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::throughput::Basis> =
    fleetpulse::names("history", "model", "spec", "none");
