#include "daemon/notices/receiver.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "connectors/http/webhook.h"
#include "daemon/config/secrets.h"
#include "daemon/service/kafka_clients.h"
#include "daemon/service/process.h"

namespace fleetpulse::notices {
namespace {

using namespace std::chrono_literals;

constexpr Duration kHookTimeout = 10s;
constexpr std::size_t kNoticesInABatch = 100;

std::string setting_of(const NotifySettings& settings, std::string_view key) {
  return fmt::format("{} of [[notify]] '{}'", key, settings.name);
}

std::shared_ptr<http::Webhook> open_hook(const NotifySettings& settings) {
  const std::string setting = setting_of(settings, settings.url.empty() ? "url_file" : "url");
  std::string url{
      trim(settings.url.empty() ? read_secret_file(settings.url_file, setting) : settings.url)};
  if (constexpr std::string_view kRoute = "/api/v2/alerts";
      settings.type == ReceiverType::kAlertmanager && url.find(kRoute) == std::string::npos) {
    url.erase(url.find_last_not_of('/') + 1).append(kRoute);
  }
  const std::vector<std::string> tokens =
      read_tokens({.file = settings.token_file}, "", setting_of(settings, "token_file"));
  try {
    return std::make_shared<http::Webhook>(
        url, http::Credentials{tokens.empty() ? "" : tokens.front(), settings.ca_file},
        kHookTimeout);
  } catch (const std::invalid_argument& error) {
    throw ConfigError(fmt::format("{} {}", setting, error.what()));
  }
}

std::optional<http::WebhookSigner> signer_of(const NotifySettings& settings) {
  if (settings.secret_file.empty()) {
    return std::nullopt;
  }
  const std::string setting = setting_of(settings, "secret_file");
  try {
    return http::WebhookSigner(read_secret_file(settings.secret_file, setting));
  } catch (const std::invalid_argument& error) {
    throw ConfigError(fmt::format("{} {}", setting, error.what()));
  }
}

Receiver webhook_receiver(const NotifySettings& settings) {
  const auto shape =
      settings.format == WebhookFormat::kSlack ? answers::slack_message : answers::notice_json;
  return {
      [shape, hook = open_hook(settings), signer = signer_of(settings)](const Delivery& delivery) {
        const Entry& entry = *delivery.entries.front();
        const Notice& notice = entry.notice;
        const std::string body = shape(notice, delivery.context);
        // A second crash reopens a notice as it first was, but for the count of its signs.
        const std::string message_id =
            fmt::format("{}-{}-{}", notice.id, to_id(revision_of(notice)), entry.signs.size());
        hook->post(body, signer ? signer->headers(message_id, service::wall_clock(), body)
                                : http::Fields{});
      }};
}

Receiver alertmanager_receiver(const NotifySettings& settings) {
  return {[hook = open_hook(settings)](const Delivery& delivery) {
            hook->post(answers::alertmanager_alerts(delivery.entries, delivery.context,
                                                    delivery.caught_up_to, service::wall_clock()));
          },
          kNoticesInABatch, kMinute};
}

void publish_notices(kafka::Producer& producer, const Delivery& delivery) {
  std::vector<kafka::Message> messages;
  for (const auto& entry : delivery.entries) {
    messages.push_back(
        {.key = entry->notice.id,
         .payload = std::string{trim(answers::notice_json(entry->notice, delivery.context))}});
  }
  const auto outcome = std::make_shared<std::promise<std::optional<std::string>>>();
  std::future done = outcome->get_future();
  producer.send_batch(std::move(messages), [outcome](std::optional<std::string> failure) {
    outcome->set_value(std::move(failure));
  });
  while (done.wait_for(200ms) != std::future_status::ready) {
    if (delivery.stop.stop_requested()) {
      throw std::runtime_error("the daemon is stopping");
    }
  }
  if (const std::optional<std::string> failure = done.get()) {
    throw std::runtime_error(*failure);
  }
}

Receiver kafka_receiver(const NotifySettings& settings, const Config& config) {
  if (config.kafka.brokers.empty()) {
    throw ConfigError(setting_of(settings, "type") + " is kafka, which needs kafka.brokers");
  }
  kafka::Settings sending = with_secrets(config);
  std::vector<std::string> consumed = sending.extra_topics;
  consumed.insert(consumed.end(), {sending.jobs_topic, sending.faults_topic, sending.power_topic});
  if (std::ranges::count(consumed, settings.topic) > 0) {
    throw ConfigError(setting_of(settings, "topic") + " is one that the daemon reads events from");
  }
  sending.jobs_topic = settings.topic;  // Where a message goes by default.
  // The producer is made at the first delivery, so that checking a configuration calls no broker.
  return {
      [sending, producer = std::shared_ptr<kafka::Producer>()](const Delivery& delivery) mutable {
        if (!producer) {
          producer = service::make_producer(sending);
        }
        publish_notices(*producer, delivery);
      },
      kNoticesInABatch};
}

}  // namespace

Receiver make_receiver(const NotifySettings& settings, const Config& config) {
  if (settings.type == ReceiverType::kKafka) {
    return kafka_receiver(settings, config);
  }
  return settings.type == ReceiverType::kAlertmanager ? alertmanager_receiver(settings)
                                                      : webhook_receiver(settings);
}

}  // namespace fleetpulse::notices
