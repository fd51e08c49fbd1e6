#include "models/throughput/roofline.h"

#include <algorithm>
#include <cmath>

namespace fleetpulse::throughput {
namespace {

constexpr double kFlopsPerParamPerToken = 6;  // Forward and backward.

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Sustained FLOP/s, where time goes partly to arithmetic and partly to moving memory.
double sustained_flops(std::string_view precision, bool is_transformer, double tflops,
                       double bandwidth_gbs) {
  // This balance gives an A100 49% of its peak and an H100 34%, as tuned transformers reach.
  constexpr double kFlopsPerByte = 150;
  // 32-bit work cannot use the 16-bit peak. Across generations it has followed bandwidth.
  constexpr double kFlopsPerByte32 = 15;
  constexpr double kTensorFloatGain = 2;

  const auto blend = [&](double peak_tflops, double flops_per_byte) {
    return 1 / (1 / (peak_tflops * 1e12) + 1 / (flops_per_byte * bandwidth_gbs * 1e9));
  };
  if (precision.empty() ? !is_transformer : holds(precision, "32")) {
    return kTensorFloatGain * blend(tflops, kFlopsPerByte32);
  }
  return blend(holds(precision, "8") || holds(precision, "fp4") ? 2 * tflops : tflops,
               kFlopsPerByte);
}

double parallel_efficiency(const Shape& shape) {
  constexpr double kCostPerTensorDoubling = 0.05;
  const double replicas = std::max(1.0, shape.gpus / shape.tp / shape.pp);
  const double microbatches =
      shape.batch_size ? std::max(1.0, *shape.batch_size / replicas) : 8 * shape.pp;
  const double bubble = std::max(0.0, shape.pp - 1) / microbatches;
  return 1 / (1 + bubble) / (1 + kCostPerTensorDoubling * std::log2(std::max(1.0, shape.tp)));
}

std::optional<double> tokens_per_unit(const Shape& shape) {
  if (shape.unit == "tokens") {
    return 1;
  }
  if (shape.unit == "samples") {
    return shape.seq_len;
  }
  if (shape.unit == "steps" && shape.seq_len && shape.batch_size) {
    return *shape.seq_len * *shape.batch_size;
  }
  return std::nullopt;
}

/// The log of the work in one unit, up to a constant, for a network of unknown architecture.
double relative_log_work(const Shape& shape) {
  constexpr double kTypicalFlops = 1e10;
  constexpr double kTypicalParams = 1e8;
  // Larger networks use each parameter less often and the hardware better.
  const double size = std::sqrt(shape.params.value_or(kTypicalParams) / kTypicalParams);
  return std::log(kTypicalFlops * size) +
         (shape.unit == "steps" ? std::log(shape.batch_size.value_or(shape.gpus)) : 0);
}

}  // namespace

Roofline roofline(const Shape& shape, double tflops, double bandwidth_gbs) {
  const std::optional<double> tokens = tokens_per_unit(shape);
  const bool absolute = tokens && shape.params;
  const double log_work =
      absolute ? std::log(kFlopsPerParamPerToken * *shape.params) + std::log(*tokens) +
                     std::log(attention_factor(*shape.params, shape.seq_len.value_or(0)))
               : relative_log_work(shape);
  const double flops =
      sustained_flops(shape.precision, absolute || shape.unit == "tokens", tflops, bandwidth_gbs);
  return {std::log(shape.gpus) + std::log(flops * parallel_efficiency(shape)) - log_work, absolute};
}

double peak_log_rate(const Shape& shape, double tflops) {
  const double gain = holds(shape.precision, "fp4") ? 4 : (holds(shape.precision, "8") ? 2 : 1);
  return std::log(shape.gpus * gain * tflops * 1e12) -
         std::log(kFlopsPerParamPerToken * *shape.params * *tokens_per_unit(shape));
}

double attention_factor(double params, double seq_len) {
  // With params = 12 · layers · width², attention adds 12 · layers · width · seq_len to 6 · params.
  constexpr double kWidthPerLayer = 128;
  const double width = std::cbrt(params * kWidthPerLayer / 12);
  return 1 + seq_len / (6 * width);
}

}  // namespace fleetpulse::throughput
