#include "state/models/model_store.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/files.h"

namespace fleetpulse::prediction {

void to_json(nlohmann::json& saved, const ModelRecord& record) {
  saved = {{"version", record.version},
           {"trained_at", record.trained_at.time_since_epoch().count()},
           {"rows", record.rows},
           {"promoted", record.promoted},
           {"trial_attempts", record.trial.rows},
           {"trial_error", record.trial.challenger_error},
           {"trial_incumbent_error", record.trial.incumbent_error}};
}

void from_json(const nlohmann::json& saved, ModelRecord& record) {
  saved.at("version").get_to(record.version);
  record.trained_at = Time{Duration{saved.at("trained_at").get<Duration::rep>()}};
  saved.at("rows").get_to(record.rows);
  saved.at("promoted").get_to(record.promoted);
  saved.at("trial_attempts").get_to(record.trial.rows);
  saved.at("trial_error").get_to(record.trial.challenger_error);
  saved.at("trial_incumbent_error").get_to(record.trial.incumbent_error);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelIndex, serving, pinned, records)

}  // namespace fleetpulse::prediction

namespace fleetpulse::state {
namespace {

namespace fs = std::filesystem;
using prediction::ModelIndex;
using prediction::ModelRecord;

}  // namespace

ModelIndex ModelStore::load_index() const {
  if (folder_.empty() || !fs::exists(index_path())) {
    return {};
  }
  return nlohmann::json::parse(read_file(index_path())).get<ModelIndex>();
}

std::string ModelStore::load(const std::string& version) const {
  if (folder_.empty()) {
    throw std::runtime_error("earlier models are not kept without a data directory");
  }
  return read_file(path_of(version));
}

void ModelStore::save(const std::string& version, std::string_view bytes) const {
  if (!folder_.empty()) {
    replace_file(path_of(version), bytes);
  }
}

void ModelStore::save_index(const ModelIndex& index) const {
  if (folder_.empty()) {
    return;
  }
  replace_file(index_path(), nlohmann::json(index).dump(1));
  for (const fs::directory_entry& entry : fs::directory_iterator{folder_}) {
    const auto is_this = [&](const ModelRecord& each) { return path_of(each.version) == entry; };
    if (entry.path().filename().string().starts_with(kind_ + '-') &&
        std::ranges::none_of(index.records, is_this)) {
      std::error_code left_for_next_time;
      fs::remove(entry, left_for_next_time);
    }
  }
}

fs::path ModelStore::index_path() const {
  return folder_ / (kind_ + ".json");
}

fs::path ModelStore::path_of(const std::string& version) const {
  return folder_ / (kind_ + '-' + version + ".model");
}

}  // namespace fleetpulse::state
