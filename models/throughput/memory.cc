#include "models/throughput/memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace fleetpulse::throughput {
namespace {

double memory_gb_of(const Setup& setup) {
  return setup.spec.memory_gb.value_or(std::numeric_limits<double>::infinity()) *
         *setup.descriptors.gpus;
}

/// The formula is for full training. A job that has run in less memory, as adapters and offloading
/// allow, is taken to need no more than that.
double needed_memory_gb(double params, const Profile* type, std::span<const Run> runs) {
  double needed_gb = training_memory_gb(params);
  if (type != nullptr && type->least_gb_per_param > 0) {
    needed_gb = std::min(needed_gb, type->least_gb_per_param * params);
  }
  for (const Run& run : runs) {
    if (!run.out_of_memory) {
      const double scale = params / run.setup->descriptors.params.value_or(params);
      needed_gb = std::min(needed_gb, memory_gb_of(*run.setup) * scale);
    }
  }
  return needed_gb;
}

}  // namespace

std::optional<std::string> why_it_cannot_fit(const Setup& setup, const Schema& schema,
                                             std::span<const Run> runs) {
  for (std::size_t index = runs.size(); index-- > 0;) {
    if (is_unresolved_oom(runs, index) && is_as_tight_as(setup, *runs[index].setup)) {
      return fmt::format("ran out of memory on {} at {}, in a configuration that needs no more",
                         runs[index].setup->descriptors.hardware, format_time(runs[index].time));
    }
  }
  if (const std::optional<double> params = schema.params_of(setup)) {
    constexpr double kRounding = 1e-9;
    const double needed_gb = needed_memory_gb(*params, schema.profile_of(setup.model), runs);
    if (memory_gb_of(setup) < needed_gb * (1 - kRounding)) {
      return fmt::format("needs about {:.0f} GB of GPU memory, and has {:.0f} GB", needed_gb,
                         memory_gb_of(setup));
    }
  }
  return std::nullopt;
}

}  // namespace fleetpulse::throughput
