#include "models/throughput/setup.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/learning/feature_key.h"

namespace fleetpulse::throughput {
namespace {

using learning::combine;
using learning::key_of;

bool is_positive(double number) {
  return std::isfinite(number) && number > 0;
}

Key configuration_key(const Descriptors& job) {
  Key key = combine(key_of(job.unit), key_of(job.precision));
  for (const auto& number : {job.gpus, job.batch_size, job.seq_len, job.params}) {
    key = combine(key, key_of(number.value_or(0)));
  }
  key = combine(key, combine(key_of(job.tp.value_or(1)), key_of(job.pp.value_or(1))));
  return learning::combine_features(key, job.features);
}

}  // namespace

Key workload_key(std::string_view workload, std::string_view cluster, std::string_view job) {
  return workload.empty() ? combine(key_of(cluster), key_of(job)) : key_of(workload);
}

Key workload_key(const Sample& sample) {
  return workload_key(sample.descriptors.workload, sample.cluster, sample.job);
}

double gpus_of(const Descriptors& job) {
  return job.gpus.value_or(job.tp.value_or(1) * job.pp.value_or(1) * job.dp.value_or(1));
}

void complete_setup(Setup& setup, const HardwareCatalog& catalog) {
  Descriptors& job = setup.descriptors;
  for (auto* number : {&job.gpus, &job.batch_size, &job.seq_len, &job.params, &job.tp, &job.pp,
                       &job.dp, &job.power_limit_watts}) {
    if (*number && !is_positive(**number)) {
      number->reset();
    }
  }
  job.gpus = gpus_of(job);
  if (job.unit.empty()) {
    job.unit = kDefaultUnit;
  }
  absl::AsciiStrToLower(&job.precision);
  job.hardware = catalog.canonical(job.hardware);
  setup.spec = catalog.describe(job.hardware);
  setup.model = job.model.empty() ? setup.workload : key_of(job.model);
  setup.hardware = key_of(fold_case(job.hardware));
  setup.configuration = configuration_key(job);
  setup.key =
      combine(combine(setup.workload, setup.model), combine(setup.hardware, setup.configuration));
}

Setup make_setup(Descriptors descriptors, Key workload, const HardwareCatalog& catalog) {
  Setup setup{.descriptors = std::move(descriptors), .workload = workload};
  complete_setup(setup, catalog);
  return setup;
}

Setup make_setup(const Sample& sample, const HardwareCatalog& catalog) {
  return make_setup(sample.descriptors, workload_key(sample), catalog);
}

bool is_as_tight_as(const Setup& setup, const Setup& pattern) {
  const Descriptors& job = setup.descriptors;
  const Descriptors& stated = pattern.descriptors;
  const auto agrees = [&](auto field) {
    return !is_present(stated.*field) || stated.*field == job.*field;
  };
  const auto is_no_less = [&](auto field) { return job.*field >= stated.*field; };
  const bool has_no_more_memory =
      setup.hardware == pattern.hardware ||
      (setup.spec.memory_gb && setup.spec.memory_gb <= pattern.spec.memory_gb);
  return has_no_more_memory && job.gpus == stated.gpus &&
         job.tp.value_or(1) == stated.tp.value_or(1) &&
         job.pp.value_or(1) == stated.pp.value_or(1) && agrees(&Descriptors::model) &&
         is_no_less(&Descriptors::batch_size) && is_no_less(&Descriptors::seq_len) &&
         is_no_less(&Descriptors::params) && agrees(&Descriptors::precision) &&
         std::ranges::includes(job.features, stated.features);
}

bool is_usable(const Sample& sample) {
  const double gpus = sample.descriptors.gpus.value_or(0);
  return !sample.descriptors.hardware.empty() && is_positive(gpus) &&
         is_positive(sample.throughput / gpus);
}

}  // namespace fleetpulse::throughput
