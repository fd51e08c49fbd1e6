#include "state/models/recent_samples.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "models/prediction/life_cycle.h"

namespace fleetpulse::state {
namespace {

using throughput::Run;
using throughput::Sample;

/// A sample that arrived this long ago is in the store, which commits every few seconds.
constexpr std::chrono::minutes kCommitted{1};
constexpr std::size_t kMaxRecent = 20'000;

template <class Item>
void push_bounded(std::deque<Item>& queue, Item item, std::size_t limit) {
  queue.push_back(std::move(item));
  if (queue.size() > limit) {
    queue.pop_front();
  }
}

auto identity_of(const Sample& sample) {
  return std::tie(sample.time, sample.cluster, sample.job);
}

}  // namespace

void RecentSamples::add_finished(std::span<const Sample> samples) {
  add_to_history(samples, false);
  const auto now = std::chrono::steady_clock::now();
  for (const Sample& sample : samples) {
    const auto recent = std::make_shared<const Recent>(Recent{now, sample});
    const Lock lock{mutex_};
    push_bounded(unscored_, recent, prediction::kLiveOutcomes);
    if (sample.is_informative()) {
      push_bounded(recent_, recent, kMaxRecent);
    }
  }
}

void RecentSamples::add_running(std::span<const Sample> samples) {
  add_to_history(samples, true);
}

void RecentSamples::add_stored(std::span<const Sample> samples) {
  add_to_history(samples, false);
}

void RecentSamples::add_to_history(std::span<const Sample> samples, bool running) {
  for (const Sample& sample : samples) {
    if (sample.is_informative()) {
      Run run = throughput::make_run(sample, catalog_, running);
      const Lock lock{history_mutex_};
      history_.add(std::move(run));
    }
  }
}

std::vector<Sample> RecentSamples::complete(std::vector<Sample> stored) {
  const auto committed = std::chrono::steady_clock::now() - kCommitted;
  const auto recent = [&] {
    const Lock lock{mutex_};
    std::erase_if(recent_, [&](const auto& each) { return each->arrival < committed; });
    return recent_;
  }();

  std::map<std::tuple<const Time&, const std::string&, const std::string&>, const Sample*> latest;
  for (const auto& each : recent) {
    latest.insert_or_assign(identity_of(each->sample), &each->sample);
  }
  for (Sample& sample : stored) {
    if (const auto newer = latest.extract(identity_of(sample))) {
      // Only the stored one can have a draw from GPU samples.
      const std::optional<double> gpu_watts = sample.gpu_watts;
      sample = *newer.mapped();
      sample.gpu_watts = sample.gpu_watts ? sample.gpu_watts : gpu_watts;
    }
  }
  for (const auto& [identity, sample] : latest) {
    stored.push_back(*sample);
  }
  std::ranges::sort(stored, {}, identity_of);
  return stored;
}

std::vector<Sample> RecentSamples::take_unscored(std::size_t most) {
  std::vector<Sample> samples;
  const Lock lock{mutex_};
  for (; !unscored_.empty() && samples.size() < most; unscored_.pop_front()) {
    samples.push_back(unscored_.front()->sample);
  }
  return samples;
}

std::vector<Run> RecentSamples::runs_of(throughput::Key workload) const {
  const Lock lock{history_mutex_};
  return history_.runs_of(workload);
}

prediction::HardwareNames RecentSamples::hardware() const {
  const Lock lock{history_mutex_};
  return history_.hardware();
}

std::size_t RecentSamples::hardware_count() const {
  const Lock lock{history_mutex_};
  return history_.hardware().size();
}

}  // namespace fleetpulse::state
