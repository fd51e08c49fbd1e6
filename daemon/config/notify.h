#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "models/notices/filter.h"

namespace fleetpulse {

enum class ReceiverType : std::uint8_t { kKafka, kAlertmanager, kWebhook };
template <>
inline constexpr auto kNames<ReceiverType> = names("kafka", "alertmanager", "webhook");

enum class WebhookFormat : std::uint8_t { kJson, kSlack };
template <>
inline constexpr auto kNames<WebhookFormat> = names("json", "slack");

/// One `[[notify]]` table. docs/notices.md explains the keys.
struct NotifySettings {
  std::string name;  ///< Stands for the receiver in the log, in metrics and in its saved position.
  ReceiverType type = ReceiverType::kWebhook;
  WebhookFormat format = WebhookFormat::kJson;
  std::string topic;
  std::string url;  ///< A secret. Empty if `url_file` has it.
  std::filesystem::path url_file;
  std::filesystem::path secret_file;
  std::filesystem::path token_file;
  std::filesystem::path ca_file;
  notices::Filter filter;

  bool operator==(const NotifySettings&) const = default;
};

namespace config {

class Section;

std::vector<NotifySettings> read_notify_tables(Section& top);

}  // namespace config
}  // namespace fleetpulse
