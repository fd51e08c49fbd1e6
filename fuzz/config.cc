// libFuzzer's entry point for the configuration reader, which must return or throw ConfigError.
// What follows a line of "---" is the rack file, racks.csv.

#include "daemon/config/config.h"

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <fstream>
#include <string_view>

#include "tests/support/scratch_folder.h"

namespace {

/// A configuration names files to read, and the fuzzer must stay in its own folder.
bool may_name_another_folder(std::string_view toml) {
  for (std::size_t slash = toml.find('/'); slash != std::string_view::npos;
       slash = toml.find('/', slash + 1)) {
    if (slash == 0 || std::isalnum(static_cast<unsigned char>(toml[slash - 1])) == 0) {
      return true;
    }
  }
  return toml.find("\\u002") != std::string_view::npos ||
         toml.find("\\U0000002") != std::string_view::npos;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace fleetpulse;
  constexpr std::string_view kDivider = "\n---\n";
  static const ScratchFolder folder;

  const std::string_view input{reinterpret_cast<const char*>(data), size};
  const std::string_view toml = input.substr(0, input.find(kDivider));
  if (may_name_another_folder(toml)) {
    return -1;
  }
  std::ofstream{folder.path() / "site.toml"} << toml;
  std::ofstream{folder.path() / "racks.csv"}
      << input.substr(std::min(size, toml.size() + kDivider.size()));
  Config config;
  try {
    config = load_config(folder.path() / "site.toml");
  } catch (const ConfigError&) {
    return 0;
  }
  // Settings that load_config accepted must not fail once the daemon runs.
  for (const auto& [topic, settings] : config.topics) {
    topic_options(config, topic);
  }
  for (const auto& [name, settings] : config.sources) {
    source_options(config, settings);
  }
  return 0;
}
