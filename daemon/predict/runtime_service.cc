#include "daemon/predict/runtime_service.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <numeric>

#include "answers/prediction/runtimes.h"
#include "daemon/predict/live_quality.h"

namespace fleetpulse::predict {
namespace {

std::int64_t attempts_ended(const state::Snapshot& snapshot) {
  std::int64_t count = 0;
  for (const auto& [name, cluster] : snapshot.clusters) {
    const auto& by_state = cluster.counters.attempts_ended.values;
    count = std::reduce(by_state.begin(), by_state.end(), count);
  }
  return count;
}

}  // namespace

std::shared_ptr<const runtime::Predictor> RuntimeService::predictor() {
  std::call_once(first_replay_, [this] { has_first_replay_failed_ = !refresh(); });
  const std::scoped_lock lock{mutex_};
  return predictor_;
}

void RuntimeService::refresh_if_due() {
  if (source_) {
    predictor();
    watch_.work_if_due(attempts_ended(*source_()) + (has_first_replay_failed_ ? 1 : 0),
                       [this] { return refresh(); });
  }
}

Time RuntimeService::now() const {
  return source_ ? source_()->now : Time{};
}

RuntimeStatus RuntimeService::status() const {
  const std::scoped_lock lock{mutex_};
  return status_;
}

bool RuntimeService::refresh() {
  if (!source_) {
    return true;
  }
  try {
    const auto attempts = answers::newest_attempts(*source_(), runtime::kMaxAttempts);
    std::shared_ptr<const runtime::Predictor> next =
        std::make_shared<runtime::Predictor>(runtime::Predictor::replay(attempts, {}, stop_));
    const auto outcomes = next->outcomes();
    RuntimeStatus status{
        outcomes.size(), next->serves_last_two(),
        runtime::summarize(outcomes.last(std::min(outcomes.size(), LiveQuality::kAttempts)))};
    const std::scoped_lock lock{mutex_};
    predictor_.swap(next);
    status.failures = status_.failures;
    status_ = status;
    return true;
  } catch (const std::exception& error) {
    if (!stop_.stop_requested()) {
      spdlog::error("Could not learn runtimes from the store: {}", error.what());
      const std::scoped_lock lock{mutex_};
      ++status_.failures;
    }
    return false;
  }
}

}  // namespace fleetpulse::predict
