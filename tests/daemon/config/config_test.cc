#include "daemon/config/config.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "connectors/formats/source_settings.h"
#include "daemon/config/reload.h"
#include "daemon/config/secrets.h"

namespace fleetpulse {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;
using testing::ThrowsMessage;

class ConfigFile : public testing::Test {
 protected:
  ConfigFile() { std::filesystem::create_directories(folder); }
  ~ConfigFile() override { std::filesystem::remove_all(folder); }

  Config load(const std::string& toml) const {
    std::ofstream{folder / "site.toml"} << toml;
    return load_config(folder / "site.toml", environment);
  }

  std::string error_of(const std::string& toml) const {
    try {
      load(toml);
    } catch (const ConfigError& error) {
      return error.what();
    }
    ADD_FAILURE() << "accepted " << toml;
    return {};
  }

  /// The manual's TOML examples, one after another.
  static std::string documented_examples() {
    std::ifstream manual{"docs/reference/configuration.md"};
    std::string toml;
    bool in_example = false;
    for (std::string line; std::getline(manual, line);) {
      if (line.starts_with("```")) {
        in_example = line == "```toml";
      } else if (in_example) {
        toml += line + '\n';
      }
    }
    return toml;
  }

  Environment environment;
  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("fleetpulse-config-" + std::to_string(getpid()));
};

TEST_F(ConfigFile, AnEmptyFileKeepsEveryDefault) {
  const Config config = load("");
  EXPECT_EQ(config.listen, Config{}.listen);
  EXPECT_EQ(config.data_dir, Config{}.data_dir);
  EXPECT_EQ(config.kafka.brokers, "");
  EXPECT_EQ(config.site.rules, Rules{});
}

TEST_F(ConfigFile, TheManualsExamplesLoadAndShowTheDefaultRules) {
  std::ofstream{folder / "east-racks.csv"} << "rack,board\nr1,msb-1\n";
  const Config config = load(documented_examples());
  EXPECT_EQ(config.site.hardware.canonical("nvidia h100 80gb hbm3"), "h100");
  EXPECT_EQ(*config.site.hardware.find("h100"),
            (HardwareSpec{2.5, 80, 989, 3350, 700, {"NVIDIA H100 80GB HBM3"}}));
  const ClusterSpec& east = config.site.clusters.at("east");
  EXPECT_EQ(east.gpus, 1024);
  EXPECT_EQ(east.boards.at("msb-1").limit_watts, 3e6);
  EXPECT_EQ(east.boards.at("msb-1").free_positions, std::nullopt);
  EXPECT_EQ(config.rack_files.at("east"), folder / "east-racks.csv");
  EXPECT_EQ(config.site.budgets.at(0).weight, 2);
  EXPECT_EQ(format_time(config.site.budgets.at(0).from.value()),
            "2026-02-28T23:00:00Z");  // Midnight in the example's zone.
  EXPECT_EQ(config.site.rules,
            (Rules{.xids = {{63, {FaultCategory::kMemory, Severity::kFatal}},
                            {94, {.recovery_action = RecoveryAction::kReset}}}}));
}

TEST_F(ConfigFile, SettingsReachTheirFields) {
  const Config config = load(R"(
    data_dir = "store"
    listen = "[::1]:0"
    clock = "Event"
    time_zone = "Europe/Berlin"
    commit_interval_s = 0.25
    rules = { clock_skew_s = 5, stall_factor = 4.5 }
    [kafka]
    brokers = ["a:1", "b:2"]
    power_topic = "meters"
    extra_topics = ["serving"]
    properties = { security.protocol = "SSL", "a.b" = false, "fetch.max.bytes" = 1_000_000 }
  )");
  EXPECT_EQ(config.data_dir, folder / "store");
  EXPECT_EQ(config.listen, "[::1]:0");
  EXPECT_EQ(config.clock, ClockSource::kEvent);
  EXPECT_EQ(config.site.time_zone, "Europe/Berlin");
  EXPECT_EQ(config.commit_interval, Duration{250});
  EXPECT_EQ(config.site.rules, (Rules{.clock_skew = Duration{5000}, .stall_factor = 4.5}));
  EXPECT_EQ(config.kafka.brokers, "a:1,b:2");
  EXPECT_EQ(config.kafka.power_topic, "meters");
  EXPECT_THAT(config.kafka.extra_topics, ElementsAre("serving"));
  EXPECT_THAT(config.kafka.properties,
              ElementsAre(Pair("a.b", "false"), Pair("fetch.max.bytes", "1000000"),
                          Pair("security.protocol", "SSL")));
}

TEST_F(ConfigFile, AMistakeIsNamedWithItsLineAndTheFix) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\n[kafka]\nborkers = 'a'",
       R"(site.toml:3: kafka.borkers is not a known key; did you mean "brokers"?)"},
      {"[hardwear.x]", R"(:1: hardwear is not a known key; did you mean "hardware"?)"},
      {"[rules]\nclock_skew = 5", R"(did you mean "clock_skew_s"?)"},
      {"[clusters.a]\nzzz = 1",
       "the choices are availability_credits, availability_target, boards"},
      {"[hardware.a100.40gb]", "needs quotes"},
      {"[[budgets]]\ntaem = 'a'", R"(did you mean "team"?)"},
      {"[clusters.a]\nboards.b = { limit_watts = 0 }", ":2: clusters.a.boards.b.limit_watts is 0"},
      {"clusters.a.boards.b.free_positions = 1.5", "whole number"},
      {"hardware.x.memory_gb = 80e9", "memory_gb is 80000000000, but must be from 0.1 to 1000000"},
      {"hardware.x.tflops = nan", "tflops is nan"},
      {"hardware.x.tflops = '989'", "tflops must be a number"},
      {"hardware.x.aliases = [1]", "aliases must hold only text"},
      {"hardware.a.aliases = ['X']\nhardware.x = {}", ":2: hardware.x repeats a name"},
      {"hardware = 3", "hardware must be a table"},
      {"rules.stall_factor = 0.5", "stall_factor is 0.5"},
      {"xids.79.severity = 'fatl'", R"(did you mean "fatal"?)"},
      {"xids.bus = {}", "Xid's number"},
      {"listen = 'localhost'", "HOST:PORT"},
      {"listen = 'localhost:99999'", "HOST:PORT"},
      {"tls_certificate_file = 'a'", "needs tls_key_file"},
      {"tls_cert_file = 'a'\ntls_key_file = 'b'", "tls_cert_file is not a known key"},
      {"allowed_hosts = ['fleet:9840']", "no scheme, port or wildcard"},
      {"time_zone = 'Berlin'", "time_zone is \"Berlin\""},
      {"data_dir = ''", "data_dir is blank"},
      {"kafka.jobs_topic = 'a,b'", "topic's name"},
      {"[budgets]\nteam = 'a'", "[[budgets]]"},
      {"[[budgets]]\nteam = 'a'\ngpu_hours = 5", "gpu_hours and period"},
      {"[[budgets]]\nteam = 'a'\nweight = 1\nfrom = 3", ":4: budgets.from must be a date"},
      {"\nlisten = localhost", "site.toml:2:"},
  };
  for (const auto& [toml, message] : cases) {
    EXPECT_THAT(error_of(toml), HasSubstr(message));
  }
}

TEST_F(ConfigFile, NoErrorShowsASecret) {
  for (const std::string value : {"trsecret", "99secret", "0xsecret", "'secret", "['secret']",
                                  "\"a\" secret", R"("\secret")", "{ a = ['secret'] }"}) {
    EXPECT_THAT(error_of("[kafka.properties]\n'sasl.password' = " + value), Not(HasSubstr("sec")));
  }
  EXPECT_THAT(error_of("kafka.properties = 'sasl.password=secret'"), Not(HasSubstr("secret")));
  EXPECT_THAT(error_of("kafka.sasl.password = 'secret'"), Not(HasSubstr("secret")));
  EXPECT_THAT(error_of("write_token = 'hush'"),
              AllOf(HasSubstr("FLEETPULSE_WRITE_TOKEN"), Not(HasSubstr("hush"))));
}

TEST_F(ConfigFile, VariablesTakeThePlaceOfKeys) {
  environment = {{"FLEETPULSE_DATA_DIR", "here"},
                 {"FLEETPULSE_COMMIT_INTERVAL_S", "0.5"},
                 {"FLEETPULSE_KAFKA_BROKERS", "a:1, b:2"},
                 {"FLEETPULSE_KAFKA_PROPERTIES_SASL_PASSWORD", "new"},
                 {"FLEETPULSE_RULES_STALL_FACTOR", "7"},
                 {"FLEETPULSE_HARDWARE_H100_80GB_COST_PER_GPU_HOUR", "3"}};
  const Config config = load(R"(
    data_dir = "there"
    kafka.properties = { sasl.password = "old", sasl.username = "me" }
    hardware.h100-80gb.cost_per_gpu_hour = 2
  )");
  EXPECT_EQ(config.data_dir, "here");
  EXPECT_EQ(config.commit_interval, Duration{500});
  EXPECT_EQ(config.kafka.brokers, "a:1,b:2");
  EXPECT_THAT(config.kafka.properties,
              ElementsAre(Pair("sasl.password", "new"), Pair("sasl.username", "me")));
  EXPECT_EQ(config.site.rules.stall_factor, 7);
  EXPECT_EQ(config.site.hardware.find("h100-80gb")->cost_per_gpu_hour, 3);
  EXPECT_EQ(config.variables.size(), environment.size());
  EXPECT_EQ(load_config("", environment).kafka.brokers, "a:1,b:2");
}

TEST_F(ConfigFile, VariablesThatNameNoKeyAreLeftAlone) {
  environment = {{"FLEETPULSE_DATA", "traces"},
                 {"FLEETPULSE_KAFKA_DIR", "broker"},
                 {"FLEETPULSE_PORT", "what Kubernetes sets for a service of that name"},
                 {"FLEETPULSE_BUDGETS_TEAM", "all"}};
  const Config config = load("[[budgets]]\nteam = 'a'\nweight = 1");
  EXPECT_THAT(config.variables, IsEmpty());
  EXPECT_EQ(config.site.budgets.at(0).team, "a");
}

TEST_F(ConfigFile, AMistakeInAVariableNamesIt) {
  environment = {{"FLEETPULSE_LISTEN", "9840"}};
  EXPECT_THAT(error_of("listen = 'localhost:1'"), HasSubstr("FLEETPULSE_LISTEN is \"9840\""));
  environment = {{"FLEETPULSE_RETENTION_DAYS", "30d"}};
  EXPECT_THAT(error_of(""), HasSubstr("FLEETPULSE_RETENTION_DAYS must be a number"));
}

TEST_F(ConfigFile, SecretFilesAreReadOnlyWhenAskedFor) {
  const Config config = load(R"(
    read_token_file = "tokens"
    kafka.property_files.sasl.password = "password"
  )");
  const auto tokens = [&] { return read_tokens(config.access.read_tokens, "VARIABLE", "key"); };
  EXPECT_THAT(tokens, ThrowsMessage<ConfigError>(HasSubstr("No such file")));
  std::ofstream{folder / "tokens"} << " \n";
  EXPECT_THAT(tokens, ThrowsMessage<ConfigError>(HasSubstr("is empty")));
  std::ofstream{folder / "tokens"} << "the-first-of-two-tokens\r\n\nthe-second-of-them\n";
  EXPECT_THAT(tokens(), ElementsAre("the-first-of-two-tokens", "the-second-of-them"));
  std::ofstream{folder / "tokens"} << "the-first-of-two-tokens\nhush\n";
  EXPECT_THAT(tokens,
              ThrowsMessage<ConfigError>(AllOf(HasSubstr("key, line 2"), Not(HasSubstr("hush")))));

  std::ofstream{folder / "password"} << "two words \n";
  EXPECT_THAT(with_secrets(config).properties, ElementsAre(Pair("sasl.password", "two words ")));
}

TEST_F(ConfigFile, OnlyWhatADaemonCannotFollowNeedsARestart) {
  const Config running = load("");
  EXPECT_THAT(changes_needing_restart(running, load(R"(
    log_level = "debug"
    write_token_file = "tokens"
    hardware.h100.cost_per_gpu_hour = 2
    clusters.east.gpus = 8
    budgets = [{ team = "a", weight = 1 }]
  )")),
              IsEmpty());
  EXPECT_THAT(changes_needing_restart(running, load(R"(
    listen = "localhost:1"
    kafka.brokers = "a:1"
    xids.79.severity = "warning"
  )")),
              ElementsAre("listen", "kafka.brokers", "[xids]"));
}

TEST_F(ConfigFile, EachTopicIsConsumedAndReadInItsOwnWay) {
  const Config config = load(R"(
    time_zone = "Asia/Tokyo"
    node_names = "full"
    [topics."east.syslog"]
    format = "log"
    cluster = "east"
    time_source = "kafka"
    [sources.meter]
    columns = ["JobID", "State"]
    power.unit = "kW"
    map.watts = "Load, total"
  )");
  EXPECT_THAT(config.kafka.extra_topics, ElementsAre("east.syslog"));
  const formats::DecodeOptions syslog = topic_options(config, "east.syslog");
  EXPECT_EQ(syslog.format, formats::Format::kLog);
  EXPECT_EQ(syslog.cluster, "east");
  EXPECT_EQ(syslog.time_zone, "Asia/Tokyo");
  EXPECT_EQ(syslog.source->time_source, formats::TimeSource::kKafka);
  EXPECT_EQ(topic_options(config, "other").source->node_names, formats::NodeNames::kFull);
  const auto meter = source_options(config, config.sources.at("meter")).source;
  EXPECT_THAT(meter->columns, ElementsAre("JobID", "State"));
  EXPECT_EQ(meter->power.watts_per_unit, 1000);
  EXPECT_THAT(meter->csv.headings, ElementsAre(Pair(formats::Field::kWatts, "Load, total")));
}

TEST_F(ConfigFile, AMistakeInATopicNamesItsLineAndFix) {
  EXPECT_THAT(error_of("[topics.a]\nfromat = 'log'"),
              HasSubstr(R"(:2: topics.a.fromat is not a known key; did you mean "format"?)"));
  EXPECT_THAT(error_of("[topics.a]\n\npower.unit = 'hp'"),
              HasSubstr(":3: topics.a.power.unit cannot"));
  EXPECT_THAT(error_of("[topics.a.b]\nformat = 'log'"), HasSubstr("needs quotes"));
  EXPECT_THAT(error_of("[topics.'a b']"), HasSubstr("a topic's name"));
  EXPECT_THAT(error_of("[sources.a]\ntime_zone = 'Mars'"), HasSubstr("tzdata"));
}

TEST_F(ConfigFile, AFileThatCannotBeReadSaysWhy) {
  EXPECT_THAT([&] { load_config(folder / "none"); },
              ThrowsMessage<ConfigError>(HasSubstr("No such file")));
  EXPECT_THAT([&] { load_config(folder); }, ThrowsMessage<ConfigError>(HasSubstr("directory")));
}

TEST(RealTraces, TheirHardwareFileLoads) {
  const char* folder = std::getenv("FLEETPULSE_DATA");  // NOLINT(concurrency-mt-unsafe)
  if (folder == nullptr) {
    GTEST_SKIP() << "set FLEETPULSE_DATA to the folder of real traces";
  }
  const Config config = load_config(std::filesystem::path{folder} / "hardware.toml");
  EXPECT_EQ(config.site.hardware.canonical("H100"), "h100-80gb");
}

}  // namespace
}  // namespace fleetpulse
