#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "base/time.h"

namespace fleetpulse::predict {

/// One training's result.
struct ModelRecord {
  std::string version;
  Time trained_at;
  std::size_t rows = 0;
  bool promoted = false;           ///< Whether it passed its trial, or needed none, and was kept.
  std::size_t trial_attempts = 0;  ///< 0 if there was no trial.
  double trial_error = 0;
  double trial_incumbent_error = 0;
};

struct ModelIndex {
  std::string serving;
  bool pinned = false;
  std::vector<ModelRecord> records;  ///< Newest first.

  /// Adds a record, and forgets old ones other than the serving model's.
  void add(ModelRecord record);
  const ModelRecord* find(std::string_view version) const;
};

/// A folder of models and their index. Files are replaced atomically, so a crash leaves the old or
/// the new. Failures throw std::exception. With an empty path, nothing is kept.
class ModelStore {
 public:
  /// Several kinds of model can share a folder.
  ModelStore(std::filesystem::path folder, std::string kind)
      : folder_(std::move(folder)), kind_(std::move(kind)) {}

  const std::string& kind() const { return kind_; }

  /// Empty if none was saved.
  ModelIndex load_index() const;
  std::string load(const std::string& version) const;

  void save(const std::string& version, std::string_view bytes) const;

  /// Also deletes the models that `index` no longer lists.
  void save_index(const ModelIndex& index) const;

 private:
  std::filesystem::path index_path() const;
  std::filesystem::path path_of(const std::string& version) const;

  std::filesystem::path folder_;
  std::string kind_;
};

}  // namespace fleetpulse::predict
