#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/enum_names.h"
#include "base/environment.h"
#include "base/log.h"
#include "connectors/collectors/settings.h"
#include "connectors/formats/settings.h"
#include "connectors/kafka/log.h"
#include "connectors/kafka/settings.h"
#include "daemon/config/notify.h"
#include "models/site.h"

namespace fleetpulse {

/// Where "now" comes from: the machine's clock, or the newest event's time.
enum class ClockSource : std::uint8_t { kWall, kEvent };
template <>
inline constexpr auto kNames<ClockSource> = names("wall", "event");

/// Where the tokens that give one right are found. secrets.h reads them.
struct TokenSource {
  std::string text;  ///< From the environment. If set, `file` is not read.
  std::filesystem::path file;
};

/// Who may talk to the daemon. docs/security.md gives the rules.
struct AccessSettings {
  TokenSource read_tokens;
  TokenSource write_tokens;
  std::filesystem::path tls_certificate_file;  ///< Set together with `tls_key_file`, or not at all.
  std::filesystem::path tls_key_file;
  std::vector<std::string> allowed_hosts;
  bool allow_anonymous_read = false;  ///< Allows listening beyond loopback with no read token.

  bool has_tls() const { return !tls_certificate_file.empty(); }
};

/// Whether a daemon holds every cluster, or shares them with others.
enum class Mode : std::uint8_t { kReplica, kSharded };
template <>
inline constexpr auto kNames<Mode> = names("replica", "sharded");

/// docs/sharding.md explains these. All members must have the same `name` and `shards`.
struct ShardingSettings {
  std::string name = "fleetpulse";  ///< The prefix of each internal topic and group.
  std::int32_t shards = 12;
  std::optional<std::int32_t> replication_factor;
  std::string advertised_url;

  bool operator==(const ShardingSettings&) const = default;
};

/// The configuration file, with defaults for all that it leaves out. A setting that a running
/// daemon cannot apply must also be listed in reload.cc.
struct Config {
  std::filesystem::path data_dir = "fleetpulse-data";
  std::string listen = "127.0.0.1:9840";
  std::size_t max_connections = 1024;
  AccessSettings access;
  LogFormat log_format = LogFormat::kAuto;
  LogLevel log_level = LogLevel::kInfo;
  ClockSource clock = ClockSource::kWall;
  bool sets_time_zone = false;   ///< If not, `site.time_zone` is the machine's.
  bool full_node_names = false;  ///< Whether node names keep their domain.
  Duration commit_interval = std::chrono::seconds{10};
  std::optional<Duration> retention;  ///< How long events keep their detail. Absent means for ever.
  std::optional<Duration> history;    ///< How long more than totals is kept. Absent means for ever.
  std::filesystem::path backup_dir;   ///< Empty unless one is configured.
  Mode mode = Mode::kReplica;
  ShardingSettings sharding;
  kafka::Settings kafka;
  std::map<std::string, std::filesystem::path> kafka_property_files;  ///< See secrets.h.
  /// How to read each topic that has a table. All of them are among `kafka.extra_topics`.
  std::map<std::string, formats::SettingList, std::less<>> topics;
  /// How to read each `[sources.NAME]`, which a file or an HTTP body can ask for by name.
  std::map<std::string, formats::SettingList, std::less<>> sources;
  Site site;
  std::map<std::string, std::filesystem::path, std::less<>> rack_files;  ///< By cluster.
  std::set<std::string> variables;  ///< The environment variables that overrode a key.
  std::string public_url;  ///< Of the status page, for notices' links. Empty means `listen`.
  std::vector<NotifySettings> notify;
  std::vector<collectors::Settings> collect;
};

/// A mistake in the configuration. The message names the file, the line and the fix.
class ConfigError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Reads and checks a TOML file, and the variables that override its keys. Relative paths in the
/// file start at its folder. An empty path reads as an empty file. Throws ConfigError.
Config load_config(const std::filesystem::path& file,
                   const Environment& environment = process_environment());

/// How to read a source with these settings, over the configuration's defaults. The caller sets
/// `arrival` and `record`. Throws formats::SettingError.
formats::DecodeOptions source_options(const Config& config, formats::SettingList settings = {});

/// How to read a topic, whether or not it has a table. Too slow to call for each message.
formats::DecodeOptions topic_options(const Config& config, std::string_view topic);

}  // namespace fleetpulse
