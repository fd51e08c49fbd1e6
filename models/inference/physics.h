#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace fleetpulse::inference {

/// What a request asks of a server.
struct Load {
  double batch_size = 1;  ///< Requests that are served together.
  double prompt_tokens = 1;
  double output_tokens = 1;
};

/// A transformer on some accelerators.
struct Machine {
  double params = 0;
  double bytes_per_param = 2;
  double tp = 1;
  double tflops = 0;
  double bandwidth_gbs = 0;

  double weights_gb() const { return params * bytes_per_param / 1e9; }
};

double bytes_per_param(std::string_view precision);

/// What time is spent on.
enum Part : std::uint8_t {
  kPrefill,    ///< Arithmetic on the prompts; attention makes it quadratic in their length.
  kWeights,    ///< Reading the weights, once a step however large the batch.
  kCache,      ///< Reading each request's keys and values.
  kSequences,  ///< Arithmetic on each request's new token.
  kLaunches,   ///< Starting each layer's kernels.
  kExchanges,  ///< Synchronising the accelerators after each layer.
  kPartCount,
};

struct Cost {
  std::array<double, kPartCount> seconds{};

  double total() const;
};

/// For each part, the ratio of its real time to the time that physics gives.
using Markups = std::array<double, kPartCount>;
inline constexpr Markups kNoMarkups{1, 1, 1, 1, 1, 1};

Cost marked_up(Cost cost, const Markups& markups);

/// The markups that best explain the `actual_s` of each of `costs`.
Markups fit_markups(std::span<const Cost> costs, std::span<const double> actual_s);

/// First guesses, from physics alone.
Cost first_token_cost(const Machine& machine, const Load& load);
Cost next_token_cost(const Machine& machine, const Load& load);
Cost request_cost(const Machine& machine, const Load& load);

}  // namespace fleetpulse::inference
