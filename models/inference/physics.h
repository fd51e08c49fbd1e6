#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace fleetpulse::inference {

/// What a request asks of a server.
struct Load {
  double batch_size = 1;  ///< Requests in flight at once, whether served or waiting.
  double prompt_tokens = 1;
  double output_tokens = 1;
};

/// How a server shares itself among the requests in flight. By default, it serves them all as one
/// batch.
struct Batching {
  static constexpr double kUnlimited = 1e9;

  /// Whether a request joins those that are decoding, so that its prefill delays their tokens.
  bool is_continuous = false;
  double max_sequences = kUnlimited;
  /// A cached token's bytes over what physics assumes, since attention layouts differ severalfold.
  double cache_markup = 1;
  bool is_cache_bounded = false;  ///< Whether requests wait for room in the cache.
  /// The mean lengths of the other requests. 0 if they are as long as the one in question.
  double others_prompt_tokens = 0;
  double others_output_tokens = 0;

  bool operator==(const Batching&) const = default;
};

/// A transformer on some accelerators.
struct Machine {
  double params = 0;
  double bytes_per_param = 2;
  double tp = 1;
  double tflops = 0;
  double bandwidth_gbs = 0;
  double memory_gb = 0;  ///< Of each accelerator; 0 if unknown.
  Batching batching;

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
  void add(const Cost& other, double times);
};

/// For each part, the ratio of its real time to the time that physics gives.
using Markups = std::array<double, kPartCount>;
inline constexpr Markups kNoMarkups{1, 1, 1, 1, 1, 1};

Cost marked_up(Cost cost, const Markups& markups);

/// The markups that best explain the `actual_s` of each of `costs`.
Markups fit_markups(std::span<const Cost> costs, std::span<const double> actual_s);

/// First guesses, from physics alone. Requests that the server has no room for wait their turn,
/// which delays the first token and no other.
Cost first_token_cost(const Machine& machine, const Load& load);
Cost next_token_cost(const Machine& machine, const Load& load);
Cost request_cost(const Machine& machine, const Load& load);

}  // namespace fleetpulse::inference
