#include "daemon/config/config.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>

#include "base/numbers.h"
#include "base/text.h"
#include "base/time_parser.h"
#include "base/time_zone.h"
#include "connectors/formats/source_settings.h"
#include "daemon/config/section.h"
#include "daemon/config/tables.h"
#include "events/limits.h"

namespace fleetpulse {
namespace {

using config::Bounds;
using config::Section;

constexpr Bounds kUpToADay{0, to_seconds(kDay)};
constexpr Bounds kAnyLength{1, to_seconds(kMaxSpan)};
constexpr std::size_t kMaxTopicLength = 249;

struct Threshold {
  std::string_view key;
  Duration Rules::* member;
  Bounds seconds;
};

constexpr auto kThresholds = std::to_array<Threshold>({
    {"clock_skew_s", &Rules::clock_skew, kUpToADay},
    {"rank_window_s", &Rules::rank_window, kUpToADay},
    {"lost_end_gap_s", &Rules::lost_end_gap, kAnyLength},
    {"job_expiry_s", &Rules::job_expiry, kAnyLength},
    {"stall_excess_s", &Rules::stall_excess, kUpToADay},
    {"long_tail_s", &Rules::long_tail, kAnyLength},
    {"silence_limit_s", &Rules::silence_limit, kAnyLength},
    {"default_time_limit_s", &Rules::default_time_limit, kAnyLength},
    {"blame_before_progress_s", &Rules::blame_before_progress, kUpToADay},
    {"blame_without_progress_s", &Rules::blame_without_progress, kUpToADay},
    {"blame_after_stop_s", &Rules::blame_after_stop, kUpToADay},
    {"fault_repeat_gap_s", &Rules::fault_repeat_gap, kUpToADay},
    {"board_silence_s", &Rules::board_silence, kAnyLength},
    {"board_removal_s", &Rules::board_removal, kAnyLength},
    {"assumed_startup_s", &Rules::assumed_startup, kUpToADay},
    {"assumed_checkpoint_interval_s", &Rules::assumed_checkpoint_interval, kAnyLength},
    {"assumed_checkpoint_cost_s", &Rules::assumed_checkpoint_cost, kUpToADay},
});

void read_duration(Section& section, std::string_view key, Bounds seconds, Duration& into) {
  if (const auto value = section.number(key, seconds)) {
    into = from_seconds(*value);
  }
}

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
  config.log_level = top.choice<kafka::LogLevel>("log_level").value_or(config.log_level);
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
  read_duration(top, "commit_interval_s", {0.01, to_seconds(kHour)}, config.commit_interval);
  if (const auto days = top.number("retention_days", {1, 36'500})) {
    config.retention = from_seconds(*days * to_seconds(kDay));
  }
  config.backup_dir = top.path("backup_dir").value_or(config.backup_dir);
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

/// After unknown keys are ruled out, since a slip in one of the two would show up here.
void check_tls(const Section& top, const AccessSettings& access) {
  if (access.has_tls() && access.tls_key_file.empty()) {
    top.fail("tls_certificate_file", "needs tls_key_file, which may name the same file");
  }
  if (!access.has_tls() && !access.tls_key_file.empty()) {
    top.fail("tls_key_file", "needs tls_certificate_file");
  }
}

void check_topic(const Section& section, std::string_view key, const std::string& topic) {
  const auto is_allowed = [](char letter) {
    return absl::ascii_isalnum(letter) || letter == '.' || letter == '_' || letter == '-';
  };
  if (topic.size() > kMaxTopicLength || !std::ranges::all_of(topic, is_allowed)) {
    section.fail(key, "has " + quote(topic) + ", but a topic's name is up to " +
                          std::to_string(kMaxTopicLength) + " letters, digits, dots, _ and -");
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
  kafka.properties = section.opaque_values("properties");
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

void read_rules(Section& section, Rules& rules) {
  for (const auto& [key, member, seconds] : kThresholds) {
    read_duration(section, key, seconds, rules.*member);
  }
  rules.stall_factor = section.number("stall_factor", {1, 1000}).value_or(rules.stall_factor);
}

void read_xid(Section& section, Rules& rules) {
  const auto xid = parse_plain<std::uint32_t>(section.name());
  if (!xid) {
    section.fail("", "must be named by the Xid's number, as in [xids.79]");
  }
  const XidOverride reading{section.choice<FaultCategory>("category"),
                            section.choice<Severity>("severity"),
                            section.choice<RecoveryAction>("recovery_action")};
  if (!rules.xids.emplace(*xid, reading).second) {
    section.fail("", "is a second entry for Xid " + std::to_string(*xid));
  }
}

// The bounds leave room for any accelerator to come, and still catch a value in the wrong unit.
void read_hardware(Section& section, HardwareCatalog& catalog) {
  HardwareSpec spec{.cost_per_gpu_hour = section.number("cost_per_gpu_hour", {0.0001, 1e7}),
                    .memory_gb = section.number("memory_gb", {0.1, 1e6}),
                    .tflops = section.number("tflops", {0.01, 1e7}),
                    .bandwidth_gbs = section.number("bandwidth_gbs", {1, 1e8}),
                    .tdp_watts = section.number("tdp_watts", {1, 1e6}),
                    .aliases = section.texts("aliases")};
  try {
    catalog.add(section.name(), std::move(spec));
  } catch (const std::invalid_argument& clash) {
    section.fail("", std::string{"repeats a name: "} + clash.what());
  }
}

}  // namespace

Config load_config(const std::filesystem::path& file, const Environment& environment) {
  Config config;
  Site& site = config.site;
  config.variables = Section::read_file(file, environment, [&](Section& top) {
    read_daemon(top, config);
    config.access = read_access(top);
    top.table("kafka", [&](Section& section) { read_kafka(section, config); });
    top.table("sharding", [&](Section& section) { read_sharding(section, config.sharding); });
    top.named_tables("topics", [&](Section& section) { read_topic_table(section, config); });
    top.named_tables("sources", [&](Section& section) {
      config.sources[section.name()] = read_source(section);
    });
    top.table("rules", [&](Section& section) { read_rules(section, site.rules); });
    top.named_tables("xids", [&](Section& section) { read_xid(section, site.rules); });
    top.named_tables("hardware", [&](Section& section) { read_hardware(section, site.hardware); });
    top.named_tables("clusters", [&](Section& section) { config::read_cluster(section, config); });
    top.named_tables("classes", [&](Section& section) {
      if (const auto target = section.number("goodput_target", {0, 1})) {
        site.goodput_targets[section.name()] = *target;
      }
    });
    config::read_budgets(top, config);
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
