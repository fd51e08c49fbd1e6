#include "daemon/predict/registry.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <stdexcept>

namespace fleetpulse::predict {
namespace {

/// The time of training, and enough of a hash to tell two models of one second apart.
std::string version_of(const ModelRecord& record, std::string_view bytes) {
  std::string time = format_time(floor_to(record.trained_at, std::chrono::seconds{1}));
  std::erase_if(time, [](char letter) { return letter == '-' || letter == ':'; });
  return fmt::format("{}-{:06x}", time, learning::key_of(bytes) >> 40);
}

}  // namespace

Registry::Registry(std::filesystem::path folder, throughput::Key catalog)
    : store_(std::move(folder)), catalog_(catalog) {
  State state;
  try {
    state.index = store_.load_index();
  } catch (const std::exception& error) {
    spdlog::warn("Ignoring the saved throughput models, whose index is damaged: {}", error.what());
  }
  const std::string saved = std::exchange(state.index.serving, "");
  std::vector<ModelRecord> choices = state.index.records;
  std::erase_if(choices, [](const ModelRecord& record) { return !record.promoted; });
  const auto first_choice = std::ranges::find(choices, saved, &ModelRecord::version);
  if (first_choice != choices.end()) {
    std::rotate(choices.begin(), first_choice, first_choice + 1);
  }
  for (const ModelRecord& record : choices) {
    try {
      state.model = load(record.version);
      state.index.serving = record.version;
      break;
    } catch (const std::exception& error) {
      spdlog::warn("Ignoring the saved throughput model {}: {}", record.version, error.what());
    }
  }
  state.index.pinned = state.index.pinned && state.index.serving == saved;
  publish(std::move(state));
}

std::shared_ptr<const Registry::State> Registry::state() const {
  const std::scoped_lock lock{state_mutex_};
  return state_;
}

void Registry::reject(const ModelRecord& record) {
  const std::scoped_lock lock{change_mutex_};
  State next = *state();
  ModelRecord named = record;
  named.version = version_of(record, std::to_string(record.rows));
  next.index.add(std::move(named));
  commit(std::move(next));
}

bool Registry::promote(ModelRecord record, throughput::Model model) {
  const std::scoped_lock lock{change_mutex_};
  const std::string bytes = throughput::serialize(model);
  record.version = version_of(record, bytes);
  record.promoted = true;
  store_.save(record.version, bytes);
  State next = *state();
  const bool serves = !next.index.pinned;
  if (serves) {
    next.index.serving = record.version;
    next.model = std::make_shared<const throughput::Model>(std::move(model));
  }
  next.index.add(std::move(record));
  commit(std::move(next));
  return serves;
}

void Registry::serve_unsaved(ModelRecord record, throughput::Model model) {
  const std::scoped_lock lock{change_mutex_};
  State next = *state();
  next.index.serving = record.version = "unsaved";
  next.index.add(std::move(record));
  next.model = std::make_shared<const throughput::Model>(std::move(model));
  publish(std::move(next));
}

void Registry::pin(const std::string& version) {
  const std::scoped_lock lock{change_mutex_};
  State next = *state();
  const ModelRecord* record = next.index.find(version);
  if (record == nullptr || !record->promoted) {
    throw std::invalid_argument(fmt::format("no throughput model \"{}\" is kept", version));
  }
  if (version != next.index.serving) {
    next.model = load(version);
  }
  next.index.serving = version;
  next.index.pinned = true;
  commit(std::move(next));
}

void Registry::roll_back() {
  const ModelIndex index = state()->index;
  const auto serving = std::ranges::find(index.records, index.serving, &ModelRecord::version);
  const auto earlier = std::find_if(serving, index.records.end(), [&](const ModelRecord& record) {
    return record.promoted && record.version != index.serving;
  });
  if (earlier == index.records.end()) {
    throw std::invalid_argument("no earlier throughput model is kept");
  }
  pin(earlier->version);
}

void Registry::unpin() {
  const std::scoped_lock lock{change_mutex_};
  State next = *state();
  next.index.pinned = false;
  commit(std::move(next));
}

void Registry::commit(State next) {
  store_.save_index(next.index);
  publish(std::move(next));
}

void Registry::publish(State next) {
  // The old state, which may be large, is freed after the lock is released.
  auto swapped = std::make_shared<const State>(std::move(next));
  const std::scoped_lock lock{state_mutex_};
  state_.swap(swapped);
}

std::shared_ptr<const throughput::Model> Registry::load(const std::string& version) const {
  auto model = std::make_shared<const throughput::Model>(store_.load(version));
  if (model->catalog != catalog_) {
    throw std::runtime_error("it was trained with other hardware settings");
  }
  return model;
}

}  // namespace fleetpulse::predict
