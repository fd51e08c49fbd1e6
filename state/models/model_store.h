#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "models/prediction/model_index.h"

namespace fleetpulse::state {

/// A folder of models and their index. Files are replaced atomically, so a crash leaves the old
/// file or the new. Failures throw std::exception. With an empty path, nothing is kept.
class ModelStore {
 public:
  /// Several kinds of model can share a folder.
  ModelStore(std::filesystem::path folder, std::string kind)
      : folder_(std::move(folder)), kind_(std::move(kind)) {}

  const std::string& kind() const { return kind_; }

  /// An empty index if none was saved.
  prediction::ModelIndex load_index() const;
  std::string load(const std::string& version) const;

  void save(const std::string& version, std::string_view bytes) const;

  /// Also deletes the models that `index` no longer lists.
  void save_index(const prediction::ModelIndex& index) const;

 private:
  std::filesystem::path index_path() const;
  std::filesystem::path path_of(const std::string& version) const;

  std::filesystem::path folder_;
  std::string kind_;
};

}  // namespace fleetpulse::state
