#include "daemon/config/config.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"
#include "base/time_parser.h"
#include "base/time_zone.h"
#include "connectors/formats/source_settings.h"
#include "connectors/kafka/support.h"
#include "daemon/config/collect.h"
#include "daemon/config/section.h"
#include "daemon/config/site_tables.h"

namespace fleetpulse {
namespace {

using config::Section;

bool is_host_and_port(std::string_view address) {
  const std::size_t colon = address.rfind(':');
  return colon != 0 && colon != std::string_view::npos &&
         address.find_first_of("/ ") == std::string_view::npos &&
         parse_plain<std::uint16_t>(address.substr(colon + 1));
}

void read_daemon(Section& top, Config& config) {
  config.data_dir = top.path("data_dir").value_or(config.data_dir);
  config.listen = top.text("listen").value_or(config.listen);
  if (!is_host_and_port(config.listen)) {
    top.fail("listen",
             "is " + quote(config.listen) + ", but must be HOST:PORT, as in 0.0.0.0:9840");
  }
  if (const auto most = top.whole_number("max_connections", {1, 1e6})) {
    config.max_connections = static_cast<std::size_t>(*most);
  }
  config.log_format = top.choice<LogFormat>("log_format").value_or(config.log_format);
  config.log_level = top.choice<LogLevel>("log_level").value_or(config.log_level);
  config.mode = top.choice<Mode>("mode").value_or(config.mode);
  config.clock = top.choice<ClockSource>("clock").value_or(config.clock);
  const std::optional<std::string> zone = top.text("time_zone");
  if (zone && !is_time_zone(*zone)) {
    top.fail("time_zone", unknown_zone_complaint(*zone));
  }
  config.sets_time_zone = zone.has_value();
  config.site.time_zone = zone ? *zone : machine_time_zone();
  top.read_times_in(config.site.time_zone);
  config.full_node_names =
      top.choice<formats::NodeNames>("node_names") == formats::NodeNames::kFull;
  top.update("commit_interval_s", {0.01, to_seconds(kHour)}, config.commit_interval);
  if (const auto days = top.number("retention_days", {1, 36'500})) {
    config.retention = from_seconds(*days * to_seconds(kDay));
  }
  // Metrics, and the baseline of a change in MTBI, read up to 35 days of detail.
  if (const auto days = top.number("history_days", {40, 36'500})) {
    config.history = from_seconds(*days * to_seconds(kDay));
    if (config.retention > config.history) {
      top.fail("history_days", "must be at least retention_days");
    }
    config.retention = config.retention.value_or(*config.history);
  }
  config.backup_dir = top.path("backup_dir").value_or(config.backup_dir);
}

std::string read_public_url(Section& top) {
  std::string url = top.text("public_url").value_or("");
  const auto is_plain = [](char letter) {
    return absl::ascii_isgraph(letter) &&
           std::string_view{"<>|?#@"}.find(letter) == std::string::npos;
  };
  if (!url.empty() && !((url.starts_with("http://") || url.starts_with("https://")) &&
                        std::ranges::all_of(url, is_plain))) {
    top.fail("public_url", "must be a URL such as https://fleetpulse.example.com");
  }
  return url.erase(url.find_last_not_of('/') + 1);
}

bool is_host_name(std::string_view name) {
  return std::ranges::all_of(name, [](char letter) {
    return absl::ascii_isalnum(letter) || letter == '.' || letter == '-' || letter == '_';
  });
}

AccessSettings read_access(Section& top) {
  AccessSettings access{
      .read_tokens = {top.secret("read_token"), top.path("read_token_file").value_or("")},
      .write_tokens = {top.secret("write_token"), top.path("write_token_file").value_or("")},
      .tls_certificate_file = top.path("tls_certificate_file").value_or(""),
      .tls_key_file = top.path("tls_key_file").value_or(""),
      .allowed_hosts = top.texts("allowed_hosts"),
      .allow_anonymous_read = top.flag("allow_anonymous_read").value_or(false)};
  for (const std::string& host : access.allowed_hosts) {
    if (!is_host_name(host)) {
      top.fail("allowed_hosts",
               "has " + quote(host) + ", but takes whole names, with no scheme, port or wildcard");
    }
  }
  return access;
}

/// Call it after `reject_unknown_keys`, or a misspelt key would be reported as a missing one.
void check_tls(const Section& top, const AccessSettings& access) {
  if (access.has_tls() && access.tls_key_file.empty()) {
    top.fail("tls_certificate_file", "needs tls_key_file, which may name the same file");
  }
  if (!access.has_tls() && !access.tls_key_file.empty()) {
    top.fail("tls_key_file", "needs tls_certificate_file");
  }
}

void check_topic(const Section& section, std::string_view key, const std::string& topic) {
  if (!kafka::is_topic_name(topic)) {
    section.fail(key, "has " + quote(topic) + ", but a topic's name is up to " +
                          std::to_string(kafka::kMaxTopicNameLength) +
                          " letters, digits, dots, _ and -");
  }
}

void read_topic(Section& section, std::string_view key, std::string& into) {
  into = section.text(key).value_or(into);
  check_topic(section, key, into);
}

void read_kafka(Section& section, Config& config) {
  kafka::Settings& kafka = config.kafka;
  kafka.brokers = absl::StrJoin(section.texts("brokers"), ",");
  read_topic(section, "jobs_topic", kafka.jobs_topic);
  read_topic(section, "faults_topic", kafka.faults_topic);
  read_topic(section, "power_topic", kafka.power_topic);
  kafka.extra_topics = section.texts("extra_topics");
  for (const std::string& topic : kafka.extra_topics) {
    check_topic(section, "extra_topics", topic);
  }
  kafka.properties = section.secret_values("properties");
  config.kafka_property_files = section.paths("property_files");
}

void read_sharding(Section& section, ShardingSettings& sharding) {
  read_topic(section, "name", sharding.name);
  sharding.shards = static_cast<std::int32_t>(
      section.whole_number("shards", {1, 1024}).value_or(sharding.shards));
  if (const auto copies = section.whole_number("replication_factor", {1, 32})) {
    sharding.replication_factor = static_cast<std::int32_t>(*copies);
  }
  sharding.advertised_url = section.text("advertised_url").value_or("");
}

formats::SettingList read_source(Section& section) {
  formats::SettingList settings = section.all_values();
  try {
    formats::configure({}, settings);
  } catch (const formats::SettingError& error) {
    // TOML reads [topics.slurm.jobs] as a table inside the topic `slurm`.
    const bool may_be_name = error.key().find('.') != std::string_view::npos &&
                             error.complaint().starts_with("is not a known key");
    section.fail(error.key(), std::string{error.complaint()} +
                                  (may_be_name ? " (a name with a dot in it needs quotes)" : ""));
  }
  return settings;
}

void read_topic_table(Section& section, Config& config) {
  check_topic(section, "", section.name());
  config.topics[section.name()] = read_source(section);
  std::vector<std::string>& consumed = config.kafka.extra_topics;
  if (std::ranges::find(consumed, section.name()) == consumed.end()) {
    consumed.push_back(section.name());
  }
}

}  // namespace

Config load_config(const std::filesystem::path& file, const Environment& environment) {
  Config config;
  config.variables = Section::read_file(file, environment, [&](Section& top) {
    read_daemon(top, config);
    config.access = read_access(top);
    top.table("kafka", [&](Section& section) { read_kafka(section, config); });
    top.table("sharding", [&](Section& section) { read_sharding(section, config.sharding); });
    top.named_tables("topics", [&](Section& section) { read_topic_table(section, config); });
    top.named_tables("sources", [&](Section& section) {
      config.sources[section.name()] = read_source(section);
    });
    config.public_url = read_public_url(top);
    config.notify = config::read_notify_tables(top);
    config.collect = config::read_collect_tables(top);
    config::read_site_tables(top, config);
    top.reject_unknown_keys();
    check_tls(top, config.access);
  });
  return config;
}

formats::DecodeOptions source_options(const Config& config, formats::SettingList settings) {
  if (config.full_node_names) {
    settings.emplace(settings.begin(), "node_names", "full");
  }
  return formats::configure({.time_zone = config.site.time_zone}, settings);
}

formats::DecodeOptions topic_options(const Config& config, std::string_view topic) {
  const auto found = config.topics.find(topic);
  return source_options(config,
                        found == config.topics.end() ? formats::SettingList{} : found->second);
}

}  // namespace fleetpulse
