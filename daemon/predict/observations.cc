#include "daemon/predict/observations.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "daemon/predict/live_quality.h"

namespace fleetpulse::predict {
namespace {

using throughput::Run;
using throughput::Sample;

/// The store commits every few seconds, so whatever is older than this is in it.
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

void Observations::add_finished(std::span<const Sample> samples) {
  add_to_history(samples, false);
  const auto now = std::chrono::steady_clock::now();
  for (const Sample& sample : samples) {
    const auto recent = std::make_shared<const Recent>(Recent{now, sample});
    const std::scoped_lock lock{mutex_};
    push_bounded(unscored_, recent, LiveQuality::kAttempts);
    if (sample.is_informative()) {
      push_bounded(recent_, recent, kMaxRecent);
    }
  }
}

void Observations::add_running(std::span<const Sample> samples) {
  add_to_history(samples, true);
}

void Observations::add_stored(std::span<const Sample> samples) {
  add_to_history(samples, false);
}

void Observations::add_to_history(std::span<const Sample> samples, bool running) {
  for (const Sample& sample : samples) {
    if (sample.is_informative()) {
      Run run = throughput::make_run(sample, catalog_, running);
      const std::scoped_lock lock{mutex_};
      history_.add(std::move(run));
    }
  }
}

std::vector<Sample> Observations::complete(std::vector<Sample> stored) {
  const auto committed = std::chrono::steady_clock::now() - kCommitted;
  std::unique_lock lock{mutex_};
  std::erase_if(recent_, [&](const auto& each) { return each->arrival < committed; });
  const auto recent = recent_;
  lock.unlock();

  std::map<std::tuple<const Time&, const std::string&, const std::string&>, const Sample*> latest;
  for (const auto& each : recent) {
    latest.insert_or_assign(identity_of(each->sample), &each->sample);
  }
  std::erase_if(stored, [&](const Sample& sample) { return latest.contains(identity_of(sample)); });
  for (const auto& [identity, sample] : latest) {
    stored.push_back(*sample);
  }
  std::ranges::sort(stored, {}, identity_of);
  return stored;
}

std::vector<Sample> Observations::take_unscored(std::size_t most) {
  std::vector<Sample> samples;
  const std::scoped_lock lock{mutex_};
  for (; !unscored_.empty() && samples.size() < most; unscored_.pop_front()) {
    samples.push_back(unscored_.front()->sample);
  }
  return samples;
}

std::vector<Run> Observations::runs_of(throughput::Key workload) const {
  const std::scoped_lock lock{mutex_};
  return history_.runs_of(workload);
}

throughput::HardwareNames Observations::hardware() const {
  const std::scoped_lock lock{mutex_};
  return history_.hardware();
}

}  // namespace fleetpulse::predict
