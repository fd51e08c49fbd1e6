#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "connectors/formats/settings.h"
#include "connectors/kafka/settings.h"
#include "events/enum_names.h"
#include "models/site.h"

namespace fleetpulse {

/// Where "now" comes from: the machine's clock, or the newest event's time.
enum class ClockSource : std::uint8_t { kWall, kEvent };
template <>
inline constexpr auto kNames<ClockSource> = names("wall", "event");

/// The configuration file, with defaults for all that it leaves out.
struct Config {
  std::filesystem::path data_dir = "fleetpulse-data";
  std::string listen = "127.0.0.1:9840";
  ClockSource clock = ClockSource::kWall;
  std::string time_zone = "UTC";  ///< For event times that have none.
  bool full_node_names = false;   ///< Whether node names keep their domain.
  Duration commit_interval = std::chrono::seconds{10};
  std::optional<Duration> retention;  ///< How long events keep their detail. Absent means for ever.
  std::filesystem::path backup_dir;   ///< Empty unless one is configured.
  kafka::Settings kafka;
  /// How to read each topic that has a table. All of them are among `kafka.extra_topics`.
  std::map<std::string, formats::SettingList, std::less<>> topics;
  /// The same, under a name for files and HTTP bodies to ask for.
  std::map<std::string, formats::SettingList, std::less<>> sources;
  Site site;
  std::map<std::string, std::filesystem::path, std::less<>> rack_files;  ///< By cluster.
};

/// A mistake in the configuration. The message names the file, the line and the fix.
class ConfigError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Reads and checks a TOML file. Relative paths in it start at its folder. An empty path gives the
/// defaults. Throws ConfigError.
Config load_config(const std::filesystem::path& file);

/// How to read a source with these settings, over the configuration's defaults. The caller sets
/// `arrival` and `record`. Throws formats::SettingError.
formats::DecodeOptions source_options(const Config& config, formats::SettingList settings = {});

/// The same for a topic, whether or not it has a table. Worth keeping from message to message.
formats::DecodeOptions topic_options(const Config& config, std::string_view topic);

}  // namespace fleetpulse
