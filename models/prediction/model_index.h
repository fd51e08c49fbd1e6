#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "models/prediction/trial.h"

namespace fleetpulse::prediction {

/// One training's result.
struct ModelRecord {
  std::string version;
  Time trained_at;
  std::size_t rows = 0;
  bool promoted = false;  ///< Whether the model passed its trial, or needed none, and was kept.
  Trial trial;
};

/// The time of training, and enough of a hash of `bytes` to tell two models of one second apart.
std::string version_of(Time trained_at, std::string_view bytes);

/// The latest trainings of one kind of model, and which of their models serves.
struct ModelIndex {
  std::string serving;               ///< Empty if none does.
  bool pinned = false;               ///< Whether `serving` stays when a newer model is promoted.
  std::vector<ModelRecord> records;  ///< Newest first.

  /// Adds a record, and forgets old ones other than the serving model's.
  void add(ModelRecord record);
  const ModelRecord* find(std::string_view version) const;

  /// The promoted versions, in the order to try them at start-up: `serving`, then newest first.
  std::vector<std::string> load_order() const;

  /// The last model that was promoted before the serving one, or null.
  const ModelRecord* before_serving() const;
};

template <class Model>
struct Serving {
  ModelIndex index;
  /// Of `index.serving`; untrained if that is empty.
  std::shared_ptr<const Model> model = std::make_shared<const Model>();
};

}  // namespace fleetpulse::prediction
