#include "models/prediction/model_index.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "models/learning/key.h"

namespace fleetpulse::prediction {

std::string version_of(Time trained_at, std::string_view bytes) {
  std::string time = format_time(floor_to(trained_at, std::chrono::seconds{1}));
  std::erase_if(time, [](char letter) { return letter == '-' || letter == ':'; });
  return fmt::format("{}-{:06x}", time, learning::key_of(bytes) >> 40);
}

void ModelIndex::add(ModelRecord record) {
  constexpr std::size_t kKept = 10;
  std::erase_if(records, [&](const ModelRecord& old) { return old.version == record.version; });
  records.insert(records.begin(), std::move(record));
  if (records.size() > kKept) {
    records.erase(records.end() - (records.back().version == serving ? 2 : 1));
  }
}

const ModelRecord* ModelIndex::find(std::string_view version) const {
  const auto found = std::ranges::find(records, version, &ModelRecord::version);
  return found == records.end() ? nullptr : &*found;
}

std::vector<std::string> ModelIndex::load_order() const {
  std::vector<std::string> versions;
  for (const ModelRecord& record : records) {
    if (record.promoted) {
      versions.insert(record.version == serving ? versions.begin() : versions.end(),
                      record.version);
    }
  }
  return versions;
}

const ModelRecord* ModelIndex::before_serving() const {
  const auto earlier = std::find_if(
      std::ranges::find(records, serving, &ModelRecord::version), records.end(),
      [&](const ModelRecord& record) { return record.promoted && record.version != serving; });
  return earlier == records.end() ? nullptr : &*earlier;
}

}  // namespace fleetpulse::prediction
