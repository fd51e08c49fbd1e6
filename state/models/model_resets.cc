#include "state/models/model_resets.h"

#include <cerrno>
#include <cstdint>
#include <fstream>
#include <system_error>

#include "state/tables/history.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

std::int64_t count_resets(const View& store) {
  std::int64_t resets = 0;
  kModelResets.scan_keys(store, kModelResets.under(kNoCluster),
                         [&](std::int64_t, Name) { ++resets; });
  return resets;
}

std::filesystem::path resets_file(const std::filesystem::path& data_dir) {
  return data_dir / "models" / "resets";
}

}  // namespace

bool has_outdated_models(const std::filesystem::path& data_dir, const View& store) {
  const std::int64_t resets = count_resets(store);
  std::int64_t noted = 0;
  if (resets > 0) {
    std::ifstream(resets_file(data_dir)) >> noted;
  }
  return noted < resets;
}

void discard_models(const std::filesystem::path& data_dir, const View& store) {
  const std::filesystem::path file = resets_file(data_dir);
  std::filesystem::remove_all(file.parent_path());
  std::filesystem::create_directories(file.parent_path());
  if (!(std::ofstream(file) << count_resets(store) << '\n').flush()) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + file.string());
  }
}

}  // namespace fleetpulse::state
