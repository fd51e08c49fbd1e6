#include "models/throughput/workload_defaults.h"

namespace fleetpulse::throughput {
namespace {

template <class Visit>
void for_each_inherited_field(Visit visit) {
  visit(&Descriptors::model);
  visit(&Descriptors::batch_size);
  visit(&Descriptors::seq_len);
  visit(&Descriptors::params);
  visit(&Descriptors::precision);
  visit(&Descriptors::tp);
  visit(&Descriptors::pp);
}

}  // namespace

WorkloadDefaults::WorkloadDefaults(std::span<const Run> runs) : runs_(runs) {
  if (!runs.empty()) {
    always_stated_ = runs.back().setup->descriptors;
  }
  for (const Run& run : runs) {
    const Descriptors& stated = run.setup->descriptors;
    for_each_inherited_field([&](auto field) {
      if (!is_present(stated.*field)) {
        always_stated_.*field = {};
      }
    });
    std::erase_if(always_stated_.features,
                  [&](const auto& feature) { return !stated.features.contains(feature.first); });
  }
}

void WorkloadDefaults::complete(Descriptors& job) const {
  if (runs_.empty()) {
    return;
  }
  if (!job.gpus && !job.dp) {
    job.gpus = always_stated_.gpus;
  }
  if (!job.power_limit_watts) {
    job.power_limit_watts = usual_cap_watts(job.hardware);
  }
  const Descriptors& like = most_like(job);
  const bool inherits_batch = !job.batch_size;
  for_each_inherited_field([&](auto field) {
    if (!is_present(job.*field) && is_present(always_stated_.*field)) {
      job.*field = like.*field;
    }
  });
  for (const auto& [name, value] : always_stated_.features) {
    job.features.try_emplace(name, like.features.at(name));
  }
  if (inherits_batch && job.batch_size) {
    *job.batch_size *= gpus_of(job) / *like.gpus;
  }
}

std::optional<double> WorkloadDefaults::usual_cap_watts(std::string_view hardware) const {
  std::optional<double> latest;
  for (const Run& run : runs_) {
    if (run.setup->descriptors.hardware == hardware) {
      if (!run.cap_watts) {
        return std::nullopt;
      }
      latest = run.cap_watts;
    }
  }
  return latest;
}

const Descriptors& WorkloadDefaults::most_like(const Descriptors& job) const {
  const Descriptors* best = &runs_.front().setup->descriptors;
  const auto likeness = [&](const Descriptors& other) {
    return std::pair{other.gpus == job.gpus, other.hardware == job.hardware};
  };
  for (const Run& run : runs_) {
    best = likeness(run.setup->descriptors) >= likeness(*best) ? &run.setup->descriptors : best;
  }
  return *best;
}

}  // namespace fleetpulse::throughput
