#include "state/models/model_registry.h"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "models/inference/model.h"
#include "models/throughput/model.h"

namespace fleetpulse::state {
namespace {

template <class Model>
constexpr auto kDeserialize = throughput::deserialize;
template <>
constexpr auto kDeserialize<inference::Model> = inference::deserialize;

}  // namespace

template <class Model>
ModelRegistry<Model>::ModelRegistry(ModelStore store, learning::Key catalog,
                                    const std::function<void(const std::string&)>& warn)
    : store_(std::move(store)), catalog_(catalog) {
  Serving first;
  try {
    first.index = store_.load_index();
  } catch (const std::exception& error) {
    warn(fmt::format("Ignoring the saved {} models, whose index is damaged: {}", store_.kind(),
                     error.what()));
  }
  std::string loaded;
  for (const std::string& version : first.index.load_order()) {
    try {
      first.model = load(version);
      loaded = version;
      break;
    } catch (const std::exception& error) {
      warn(fmt::format("Ignoring the saved {} model {}: {}", store_.kind(), version, error.what()));
    }
  }
  first.index.pinned = first.index.pinned && first.index.serving == loaded;
  first.index.serving = loaded;
  serving_.set(std::make_shared<const Serving>(std::move(first)));
}

template <class Model>
void ModelRegistry<Model>::reject(prediction::ModelRecord record) {
  const Lock lock{change_mutex_};
  Serving next = *serving();
  record.version = prediction::version_of(record.trained_at, std::to_string(record.rows));
  next.index.add(std::move(record));
  save_and_serve(std::move(next));
}

template <class Model>
bool ModelRegistry<Model>::promote(prediction::ModelRecord record, Model model) {
  const Lock lock{change_mutex_};
  const std::string bytes = serialize(model);
  record.version = prediction::version_of(record.trained_at, bytes);
  record.promoted = true;
  store_.save(record.version, bytes);
  Serving next = *serving();
  const bool serves = !next.index.pinned;
  if (serves) {
    next.index.serving = record.version;
    next.model = std::make_shared<const Model>(std::move(model));
  }
  next.index.add(std::move(record));
  save_and_serve(std::move(next));
  return serves;
}

template <class Model>
void ModelRegistry<Model>::serve_unsaved(Model model, Time trained_at) {
  const Lock lock{change_mutex_};
  Serving next = *serving();
  next.index.serving = "unsaved";
  next.index.add({.version = next.index.serving, .trained_at = trained_at, .rows = model.rows});
  next.model = std::make_shared<const Model>(std::move(model));
  serving_.set(std::make_shared<const Serving>(std::move(next)));
}

template <class Model>
void ModelRegistry<Model>::pin(const std::string& version) {
  const Lock lock{change_mutex_};
  Serving next = *serving();
  const prediction::ModelRecord* record = next.index.find(version);
  if (record == nullptr || !record->promoted) {
    throw std::invalid_argument(fmt::format("no {} model \"{}\" is kept", store_.kind(), version));
  }
  if (version != next.index.serving) {
    next.model = load(version);
  }
  next.index.serving = version;
  next.index.pinned = true;
  save_and_serve(std::move(next));
}

template <class Model>
void ModelRegistry<Model>::roll_back() {
  const auto current = serving();
  const prediction::ModelRecord* earlier = current->index.before_serving();
  if (earlier == nullptr) {
    throw std::invalid_argument(fmt::format("no earlier {} model is kept", store_.kind()));
  }
  pin(earlier->version);
}

template <class Model>
void ModelRegistry<Model>::unpin() {
  const Lock lock{change_mutex_};
  Serving next = *serving();
  next.index.pinned = false;
  save_and_serve(std::move(next));
}

template <class Model>
void ModelRegistry<Model>::save_and_serve(Serving next) {
  store_.save_index(next.index);
  serving_.set(std::make_shared<const Serving>(std::move(next)));
}

template <class Model>
std::shared_ptr<const Model> ModelRegistry<Model>::load(const std::string& version) const {
  auto model = std::make_shared<const Model>(kDeserialize<Model>(store_.load(version)));
  if (model->catalog != catalog_) {
    throw std::runtime_error("it was trained with other hardware settings");
  }
  return model;
}

template class ModelRegistry<inference::Model>;
template class ModelRegistry<throughput::Model>;

}  // namespace fleetpulse::state
