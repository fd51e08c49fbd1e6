#pragma once

#include <optional>
#include <string_view>

namespace fleetpulse::throughput {

/// The size of a job's work and how it is split.
struct Shape {
  std::string_view unit;
  std::string_view precision;  ///< In lower case.
  double gpus = 1;
  double tp = 1;
  double pp = 1;
  std::optional<double> batch_size;
  std::optional<double> seq_len;
  std::optional<double> params;
};

/// A first guess at the log of the job's throughput, from physics alone.
struct Roofline {
  double log_rate = 0;
  /// Whether the work in one unit is known, as for a transformer of known size. If not, only
  /// differences between guesses mean anything.
  bool absolute = false;
};

Roofline roofline(const Shape& shape, double tflops, double bandwidth_gbs);

/// The log of the throughput at peak arithmetic. The shape's roofline must be absolute.
double peak_log_rate(const Shape& shape, double tflops);

/// A transformer's work per token as a multiple of its work without attention. It is linear in
/// `seq_len`, so the work per sequence is quadratic.
double attention_factor(double params, double seq_len);

}  // namespace fleetpulse::throughput
