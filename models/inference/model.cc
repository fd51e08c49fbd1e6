#include "models/inference/model.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fleetpulse::inference {
namespace {

using learning::combine;
using learning::key_of;
using Samples = std::vector<const InferenceSample*>;

constexpr std::size_t kOutputQuantiles = 100;

std::vector<double> output_quantiles(const Samples& samples) {
  std::vector<double> lengths(samples.size());
  std::ranges::transform(samples, lengths.begin(), &InferenceSample::output_tokens);
  std::ranges::sort(lengths);
  std::vector<double> quantiles;
  quantiles.reserve(kOutputQuantiles);
  for (std::size_t index = 0; index < kOutputQuantiles; ++index) {
    quantiles.push_back(lengths[(2 * index + 1) * lengths.size() / (2 * kOutputQuantiles)]);
  }
  return quantiles;
}

Profile profile_from(const Samples& samples, const HardwareCatalog& catalog) {
  Profile profile{.output_tokens = output_quantiles(samples)};
  std::map<Key, std::size_t> uses;
  std::map<Key, std::size_t> most_uses;
  for (const InferenceSample* sample : samples) {
    const Descriptors& serving = sample->serving;
    profile.params = serving.params >= 1 ? serving.params.value_or(0) : profile.params;
    const Deployment deployment = make_deployment(serving, catalog);
    const double batch_size = make_load(serving, 1, 1).batch_size;
    const std::size_t count = ++uses[combine(deployment.key, key_of(batch_size))];
    for (const Key hardware : {deployment.hardware, Key{0}}) {
      if (count > most_uses[hardware]) {
        most_uses[hardware] = count;
        profile.usual_by_hardware[hardware] = {deployment.machine.tp, batch_size, serving.precision,
                                               serving.features};
      }
    }
  }
  return profile;
}

}  // namespace

const Profile* Model::profile_of(std::string_view name) const {
  const auto found = profiles.find(key_of(name));
  return found == profiles.end() ? nullptr : &found->second;
}

Deployment Model::deployment_of(Descriptors serving, const HardwareCatalog& specs) const {
  // A model that was learned without a size keeps the placeholder, which its coefficients correct.
  if (const Profile* profile = profile_of(serving.model);
      profile != nullptr && (profile->params == 0 || !(serving.params >= 1))) {
    serving.params = profile->params;
  }
  Deployment deployment = make_deployment(serving, specs);
  deployment.machine.batching = batching_of(deployment, batching);
  return deployment;
}

Timing Model::source_of(Timing wanted, const Deployment& deployment) const {
  return std::ranges::min({wanted, Timing::kLatency, Timing::kTpot, Timing::kTtft}, {},
                          [&](Timing each) {
                            const TimingModel& model = timings[each];
                            return std::pair{model.seen.empty(), model.situation_of(deployment)};
                          });
}

std::optional<Quantiles> Model::predict(Timing timing, const Deployment& deployment,
                                        const Load& load) const {
  const Timing source = source_of(timing, deployment);
  const TimingModel& model = timings[source];
  if ((!deployment.has_params && !model.seen.contains(deployment.model)) ||
      (!deployment.has_specs && !model.seen.contains(deployment.hardware))) {
    return std::nullopt;
  }
  double median_s = model.median_s(source, deployment, load);
  if (source == timing) {
    // Where prefill and decode were both measured, their sum is averaged in as a second estimate.
    if (timing == Timing::kLatency && source_of(Timing::kTtft, deployment) == Timing::kTtft &&
        source_of(Timing::kTpot, deployment) == Timing::kTpot) {
      const auto part_s = [&](Timing part) {
        return timings[part].median_s(part, deployment, load);
      };
      const double sum_s = part_s(Timing::kTtft) + (load.output_tokens - 1) * part_s(Timing::kTpot);
      median_s = std::sqrt(median_s * sum_s);
    }
    return model.spread_of(deployment).around(median_s);
  }
  // Another timing's prediction is scaled by the ratio that physics gives between the two.
  const auto guess_s = [&](Timing each) {
    return marked_up(cost_of(each, deployment.machine, load), model.markups).total();
  };
  return kAssumedSpreads[Situation::kNewKind].around(median_s * guess_s(timing) / guess_s(source));
}

Model train(std::span<const InferenceSample> samples, const HardwareCatalog& catalog,
            const std::stop_token& stop) {
  Model model;
  model.rows = samples.size();
  model.catalog = prediction::fingerprint(catalog);
  std::map<Key, Samples> by_model;
  prediction::HardwareCounts hardware;
  for (const InferenceSample& sample : samples) {
    by_model[key_of(sample.serving.model)].push_back(&sample);
    ++hardware[catalog.canonical(sample.serving.hardware)];
    model.newest_sample = std::max(model.newest_sample, sample.time);
  }
  model.hardware = prediction::commonest_names(hardware);
  for (const auto& [key, own] : by_model) {
    model.profiles[key] = profile_from(own, catalog);
  }
  std::vector<Deployment> deployments;
  deployments.reserve(samples.size());  // Measurements point into it.
  EnumMap<Timing, std::vector<Measurement>> measurements;
  for (const InferenceSample& sample : samples) {
    deployments.push_back(model.deployment_of(sample.serving, catalog));
    const Load load = make_load(sample.serving, sample.prompt_tokens, sample.output_tokens);
    for (const Timing timing : all_values<Timing>()) {
      if (const std::optional<double> seconds = seconds_of(timing, sample)) {
        measurements[timing].push_back({&deployments.back(), load, *seconds});
      }
    }
  }
  model.batching = fit_batching(measurements, stop);
  for (Deployment& deployment : deployments) {
    deployment.machine.batching = batching_of(deployment, model.batching);
  }
  for (const Timing timing : all_values<Timing>()) {
    model.timings[timing] = TimingModel::train(timing, measurements[timing], stop);
  }
  return model;
}

}  // namespace fleetpulse::inference
