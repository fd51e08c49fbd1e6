#include "state/store/format_version.h"

#include <fmt/core.h>
#include <rocksdb/env.h>

#include <fstream>

#include "state/store/store_error.h"

namespace fleetpulse::state {
namespace {

constexpr std::string_view kFileName = "format-version";

}  // namespace

std::optional<int> stored_format(const std::filesystem::path& data_dir) {
  const std::filesystem::path path = data_dir / kFileName;
  std::error_code error;
  if (!std::filesystem::exists(path, error)) {
    if (error) {
      throw StoreError(fmt::format("cannot read {}: {}", data_dir.string(), error.message()));
    }
    return std::nullopt;
  }
  int version = 0;
  if (std::ifstream file{path}; !(file >> version) || version < 1) {
    throw StoreError(fmt::format("cannot read a format version from {}", path.string()));
  }
  if (version > kFormatVersion) {
    throw StoreError(
        fmt::format("the store in {} has format {}, from a newer fleetpulse; this one reads {}",
                    data_dir.string(), version, kFormatVersion));
  }
  return version;
}

void write_format_version(const std::filesystem::path& data_dir, int format) {
  const auto fail = [&](std::string_view cause) {
    throw StoreError(fmt::format("cannot create a store in {}: {}", data_dir.string(), cause));
  };
  std::error_code error;
  if (std::filesystem::create_directories(data_dir, error); error) {
    fail(error.message());
  }
  const std::filesystem::path path = data_dir / kFileName;
  const std::string draft = path.string() + ".new";
  if (const rocksdb::Status status = rocksdb::WriteStringToFile(
          rocksdb::Env::Default(), fmt::format("{}\n", format), draft, /*should_sync=*/true);
      !status.ok()) {
    fail(status.ToString());
  }
  if (std::filesystem::rename(draft, path, error); error) {
    fail(error.message());
  }
}

}  // namespace fleetpulse::state
