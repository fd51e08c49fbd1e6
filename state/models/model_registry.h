#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/threads/current.h"
#include "base/threads/mutex.h"
#include "models/learning/key.h"
#include "state/models/model_store.h"

namespace fleetpulse::state {

/// The saved models of one kind, and the one that serves. Thread-safe; `serving` never waits for
/// the disk. `Model` is the throughput or the inference model.
template <class Model>
class ModelRegistry {
 public:
  using Serving = prediction::Serving<Model>;

  /// Serves the model that served last, or failing that the newest that loads. `warn` is told of
  /// each that is damaged, or was trained with a catalogue whose fingerprint is not `catalog`.
  ModelRegistry(ModelStore store, learning::Key catalog,
                const std::function<void(const std::string&)>& warn);

  std::shared_ptr<const Serving> serving() const { return serving_.get(); }

  /// Records a training that lost its trial.
  void reject(prediction::ModelRecord record);

  /// Saves a model and serves it, unless another is pinned. Returns whether it serves. If saving
  /// fails, throws and changes nothing.
  bool promote(prediction::ModelRecord record, Model model);

  void serve_unsaved(Model model, Time trained_at);

  /// `pin` and `roll_back` throw std::invalid_argument, with a message for people, if there is no
  /// such model.
  void pin(const std::string& version);
  void roll_back();
  void unpin();

 private:
  void save_and_serve(Serving next) REQUIRES(change_mutex_);
  std::shared_ptr<const Model> load(const std::string& version) const;

  const ModelStore store_;
  const learning::Key catalog_;
  Mutex change_mutex_;  ///< Held for a whole change, disk included.
  Current<const Serving> serving_;
};

}  // namespace fleetpulse::state
