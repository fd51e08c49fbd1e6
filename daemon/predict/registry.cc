#include "daemon/predict/registry.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <stdexcept>

#include "models/inference/model.h"
#include "models/throughput/model.h"

namespace fleetpulse::predict {
namespace {

/// The time of training, and enough of a hash to tell two models of one second apart.
std::string version_of(const ModelRecord& record, std::string_view bytes) {
  std::string time = format_time(floor_to(record.trained_at, std::chrono::seconds{1}));
  std::erase_if(time, [](char letter) { return letter == '-' || letter == ':'; });
  return fmt::format("{}-{:06x}", time, learning::key_of(bytes) >> 40);
}

template <class Model>
constexpr auto kDeserialize = throughput::deserialize;
template <>
constexpr auto kDeserialize<inference::Model> = inference::deserialize;

}  // namespace

template <class Model>
Registry<Model>::Registry(std::filesystem::path folder, std::string kind, learning::Key catalog)
    : store_(std::move(folder), std::move(kind)), catalog_(catalog) {
  State state;
  try {
    state.index = store_.load_index();
  } catch (const std::exception& error) {
    spdlog::warn("Ignoring the saved {} models, whose index is damaged: {}", store_.kind(),
                 error.what());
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
      spdlog::warn("Ignoring the saved {} model {}: {}", store_.kind(), record.version,
                   error.what());
    }
  }
  state.index.pinned = state.index.pinned && state.index.serving == saved;
  publish(std::move(state));
}

template <class Model>
std::shared_ptr<const typename Registry<Model>::State> Registry<Model>::state() const {
  const std::scoped_lock lock{state_mutex_};
  return state_;
}

template <class Model>
void Registry<Model>::reject(const ModelRecord& record) {
  const std::scoped_lock lock{change_mutex_};
  State next = *state();
  ModelRecord named = record;
  named.version = version_of(record, std::to_string(record.rows));
  next.index.add(std::move(named));
  commit(std::move(next));
}

template <class Model>
bool Registry<Model>::promote(ModelRecord record, Model model) {
  const std::scoped_lock lock{change_mutex_};
  const std::string bytes = serialize(model);
  record.version = version_of(record, bytes);
  record.promoted = true;
  store_.save(record.version, bytes);
  State next = *state();
  const bool serves = !next.index.pinned;
  if (serves) {
    next.index.serving = record.version;
    next.model = std::make_shared<const Model>(std::move(model));
  }
  next.index.add(std::move(record));
  commit(std::move(next));
  return serves;
}

template <class Model>
void Registry<Model>::serve_unsaved(ModelRecord record, Model model) {
  const std::scoped_lock lock{change_mutex_};
  State next = *state();
  next.index.serving = record.version = "unsaved";
  next.index.add(std::move(record));
  next.model = std::make_shared<const Model>(std::move(model));
  publish(std::move(next));
}

template <class Model>
void Registry<Model>::pin(const std::string& version) {
  const std::scoped_lock lock{change_mutex_};
  State next = *state();
  const ModelRecord* record = next.index.find(version);
  if (record == nullptr || !record->promoted) {
    throw std::invalid_argument(fmt::format("no {} model \"{}\" is kept", store_.kind(), version));
  }
  if (version != next.index.serving) {
    next.model = load(version);
  }
  next.index.serving = version;
  next.index.pinned = true;
  commit(std::move(next));
}

template <class Model>
void Registry<Model>::roll_back() {
  const ModelIndex index = state()->index;
  const auto serving = std::ranges::find(index.records, index.serving, &ModelRecord::version);
  const auto earlier = std::find_if(serving, index.records.end(), [&](const ModelRecord& record) {
    return record.promoted && record.version != index.serving;
  });
  if (earlier == index.records.end()) {
    throw std::invalid_argument(fmt::format("no earlier {} model is kept", store_.kind()));
  }
  pin(earlier->version);
}

template <class Model>
void Registry<Model>::unpin() {
  const std::scoped_lock lock{change_mutex_};
  State next = *state();
  next.index.pinned = false;
  commit(std::move(next));
}

template <class Model>
void Registry<Model>::commit(State next) {
  store_.save_index(next.index);
  publish(std::move(next));
}

template <class Model>
void Registry<Model>::publish(State next) {
  // The old state, which may be large, is freed after the lock is released.
  auto swapped = std::make_shared<const State>(std::move(next));
  const std::scoped_lock lock{state_mutex_};
  state_.swap(swapped);
}

template <class Model>
std::shared_ptr<const Model> Registry<Model>::load(const std::string& version) const {
  auto model = std::make_shared<const Model>(kDeserialize<Model>(store_.load(version)));
  if (model->catalog != catalog_) {
    throw std::runtime_error("it was trained with other hardware settings");
  }
  return model;
}

template class Registry<inference::Model>;
template class Registry<throughput::Model>;

}  // namespace fleetpulse::predict
