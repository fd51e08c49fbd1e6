#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>

#include "daemon/predict/model_store.h"
#include "models/learning/key.h"

namespace fleetpulse::predict {

/// Which model serves, and which served before. Thread-safe; `state` never waits for the disk.
template <class Model>
class Registry {
 public:
  struct State {
    ModelIndex index;
    /// Of `index.serving`; untrained if that is empty.
    std::shared_ptr<const Model> model = std::make_shared<const Model>();
  };

  /// Serves the saved model, or failing that the newest that loads. A model that was trained under
  /// another catalogue (see `throughput::fingerprint`) is passed over.
  Registry(std::filesystem::path folder, std::string kind, learning::Key catalog);

  std::shared_ptr<const State> state() const;

  /// Records a training that lost its trial.
  void reject(const ModelRecord& record);

  /// Saves a model and serves it, unless another is pinned. Returns whether it serves. If saving
  /// fails, throws and changes nothing.
  bool promote(ModelRecord record, Model model);

  /// Serves a model without saving it.
  void serve_unsaved(ModelRecord record, Model model);

  /// These throw std::exception, with a message for people, if there is no such model.
  void pin(const std::string& version);
  void roll_back();

  void unpin();

 private:
  void commit(State next);
  void publish(State next);
  std::shared_ptr<const Model> load(const std::string& version) const;

  ModelStore store_;
  learning::Key catalog_;
  std::mutex change_mutex_;         ///< Held for a whole change, disk included.
  mutable std::mutex state_mutex_;  ///< Guards the pointer alone.
  std::shared_ptr<const State> state_;
};

}  // namespace fleetpulse::predict
