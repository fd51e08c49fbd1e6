#include "connectors/kafka/internal/client.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <syslog.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "connectors/kafka/support.h"

namespace fleetpulse::kafka {
namespace {

using ErrorBuffer = std::array<char, 512>;

bool is_secret(std::string_view property) {
  constexpr std::array kMarks = {"password", "secret", "key.pem", "passphrase", ".config"};
  return std::ranges::any_of(
      kMarks, [&](const char* mark) { return property.find(mark) != std::string_view::npos; });
}

// Secrets are masked word by word, longest first, because librdkafka may quote only the part of a
// value that it cannot parse.
std::vector<std::string> secret_words(const Properties& properties) {
  std::vector<std::string> words;
  for (const auto& [name, value] : properties) {
    if (is_secret(name)) {
      std::istringstream stream(value);
      std::copy(std::istream_iterator<std::string>(stream), {}, std::back_inserter(words));
    }
  }
  std::ranges::sort(words, std::greater{}, &std::string::size);
  return words;
}

// An error never quotes the value, which may be a secret given under the wrong name.
void set_property(rd_kafka_conf_t* conf, const std::string& name, const std::string& value) {
  ErrorBuffer error{};
  const auto result =
      rd_kafka_conf_set(conf, name.c_str(), value.c_str(), error.data(), error.size());
  if (result == RD_KAFKA_CONF_OK) {
    return;
  }
  if (result == RD_KAFKA_CONF_UNKNOWN) {
    throw std::runtime_error(fmt::format("the Kafka property '{}' is unknown to librdkafka {}",
                                         name.substr(0, name.find('=')), rd_kafka_version_str()));
  }
  std::string reason = absl::StrReplaceAll(error.data(), {{fmt::format("\"{}\"", name), name}});
  if (const auto lack = reason.find("not supported in this build"); lack != std::string::npos) {
    throw std::runtime_error(
        fmt::format("the Kafka property '{}' needs what librdkafka {} was built without ({})", name,
                    rd_kafka_version_str(), reason.substr(lack)));
  }
  if (reason.find('"') != std::string::npos) {
    reason = "librdkafka's CONFIGURATION.md lists the values that it takes";
  }
  throw std::runtime_error(
      fmt::format("the Kafka property '{}' has an invalid value: {}", name, reason));
}

void check_topic_name(const std::string& name) {
  if (!is_topic_name(name)) {
    throw std::runtime_error(fmt::format(
        "'{}' cannot name a Kafka topic: use 1 to {} letters, digits, dots, dashes or underscores",
        name, kMaxTopicNameLength));
  }
}

LogLevel level_of(int syslog_level, std::string_view facility) {
  // Connection errors repeat for as long as they last; the client's owner reports them once.
  // One set of properties serves consumer and producer, so each warns of some that it ignores.
  const bool is_noise = facility == "FAIL" || facility == "REQTMOUT" || facility == "CONFWARN";
  if (is_noise || syslog_level > LOG_NOTICE) {
    return LogLevel::kDebug;
  }
  return syslog_level <= LOG_ERR ? LogLevel::kError : LogLevel::kWarning;
}

}  // namespace

Properties manual_offset_properties(const std::string& isolation_level) {
  return {{"auto.offset.reset", "error"},
          {"enable.auto.commit", "false"},
          {"enable.auto.offset.store", "false"},
          {"enable.partition.eof", "true"},
          {"isolation.level", isolation_level}};
}

std::set<std::string> topic_names(const Settings& settings) {
  std::set<std::string> names{settings.jobs_topic, settings.faults_topic, settings.power_topic};
  names.insert(settings.extra_topics.begin(), settings.extra_topics.end());
  return names;
}

void check_properties(const Properties& properties) {
  const Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
  for (const auto& [name, value] : properties) {
    set_property(conf.get(), name, value);
  }
}

Client::Client(const Settings& settings, ClientOptions options, Log log)
    : brokers_(settings.brokers),
      secrets_(secret_words(settings.properties)),
      options_(std::move(options)),
      log_(std::move(log)) {
  std::ranges::for_each(topic_names(settings), check_topic_name);
  const Properties common = {
      {"bootstrap.servers", brokers_},
      {"check.crcs", "true"},
      {"client.id", "fleetpulse"},
      {"reconnect.backoff.max.ms", "2000"},
      {"socket.keepalive.enable", "true"},
      // A message past the decoder's 256 MiB must arrive to be rejected, or it blocks its
      // partition.
      {"receive.message.max.bytes", std::to_string(320 << 20)},
  };
  Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
  for (const auto* layer : {&common, &options_.defaults, &settings.properties, &options_.fixed}) {
    for (const auto& [name, value] : *layer) {
      set_property(conf.get(), name, value);
    }
  }
  for (const auto& [name, value] : settings.properties) {
    const auto fixed = options_.fixed.find(name);
    if (fixed != options_.fixed.end() && fixed->second != value) {
      this->log(LogLevel::kWarning,
                fmt::format("the Kafka property '{}' is kept at '{}', so that nothing is lost",
                            name, fixed->second));
    }
  }
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_log_cb(conf.get(), on_log);
  rd_kafka_conf_set_error_cb(conf.get(), on_error);
  if (options_.on_delivery) {
    rd_kafka_conf_set_dr_msg_cb(
        conf.get(), [](rd_kafka_t* /*handle*/, const rd_kafka_message_t* report, void* self) {
          static_cast<Client*>(self)->options_.on_delivery(*report);
        });
  }
  if (options_.on_rebalance) {
    rd_kafka_conf_set_rebalance_cb(
        conf.get(), [](rd_kafka_t* handle, rd_kafka_resp_err_t change,
                       rd_kafka_topic_partition_list_t* list, void* self) {
          static_cast<Client*>(self)->options_.on_rebalance(handle, change, *list);
        });
  }

  ErrorBuffer error{};
  handle_.reset(rd_kafka_new(options_.type, conf.get(), error.data(), error.size()));
  if (!handle_) {
    throw std::runtime_error("the Kafka properties cannot be used: " +
                             without_secrets(error.data()));
  }
  std::ignore = conf.release();  // The handle owns it now.
  callbacks_.reset(rd_kafka_queue_get_main(handle()));
}

OwnedTopic Client::open_topic(const std::string& name) const {
  OwnedTopic topic(rd_kafka_topic_new(handle(), name.c_str(), nullptr));
  if (!topic) {
    throw std::runtime_error(fmt::format("cannot use the Kafka topic {}: {}", name,
                                         rd_kafka_err2str(rd_kafka_last_error())));
  }
  return topic;
}

void Client::serve_callbacks(Duration timeout) const {
  rd_kafka_poll(handle(), static_cast<int>(timeout.count()));
}

void Client::wake() const {
  rd_kafka_queue_yield(callbacks_.get());
}

OwnedMetadata Client::fetch_metadata(bool all_topics, int timeout_ms) const {
  const rd_kafka_metadata_t* answer = nullptr;
  const auto error = rd_kafka_metadata(handle(), all_topics ? 1 : 0, nullptr, &answer, timeout_ms);
  return OwnedMetadata(error == RD_KAFKA_RESP_ERR_NO_ERROR ? answer : nullptr);
}

std::string Client::describe_outage() const {
  const Lock lock(mutex_);
  return fmt::format("cannot reach Kafka at {}: {}", brokers_,
                     connection_error_.empty() ? "no answer in time" : connection_error_);
}

std::optional<std::string> Client::fatal_error() const {
  ErrorBuffer cause{};
  if (rd_kafka_fatal_error(handle(), cause.data(), cause.size()) == RD_KAFKA_RESP_ERR_NO_ERROR) {
    return std::nullopt;
  }
  return without_secrets(cause.data());
}

void Client::forget_connection_error() {
  const Lock lock(mutex_);
  connection_error_.clear();
}

void Client::log(LogLevel level, std::string_view line) const {
  if (log_) {
    log_(level, line);
  }
}

void Client::destroy(rd_kafka_t* handle) {
  // The owner of a client that joined a group has already closed the consumer.
  rd_kafka_destroy_flags(handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

void Client::on_log(const rd_kafka_t* handle, int level, const char* facility, const char* line) {
  const auto& client = *static_cast<const Client*>(rd_kafka_opaque(handle));
  client.log(level_of(level, facility), "librdkafka: " + client.without_secrets(line));
}

void Client::on_error(rd_kafka_t* /*handle*/, int code, const char* reason, void* self) {
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
    return;  // This summary would replace the earlier error that names the cause.
  }
  auto& client = *static_cast<Client*>(self);
  const std::string cause = client.without_secrets(reason);
  const Lock lock(client.mutex_);
  // From " (after " on, the text is librdkafka's internal state.
  client.connection_error_ = cause.substr(0, cause.rfind(" (after "));
}

std::string Client::without_secrets(std::string text) const {
  for (const auto& secret : secrets_) {
    absl::StrReplaceAll({{secret, "***"}}, &text);
  }
  return text;
}

}  // namespace fleetpulse::kafka
