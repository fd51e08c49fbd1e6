#include "daemon/config/notify.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "connectors/kafka/support.h"
#include "daemon/config/section.h"

namespace fleetpulse::config {
namespace {

/// Each receiver has a thread.
constexpr std::size_t kMaxReceivers = 64;

notices::Filter read_notice_filter(Section& section) {
  notices::Filter filter{.clusters = section.texts("clusters"),
                         .teams = section.texts("teams"),
                         .users = section.texts("users"),
                         .min_gpus = section.number("min_gpus", {0, 1e9}).value_or(0)};
  for (const std::string& name : section.texts("kinds")) {
    const auto kind = from_name<notices::Kind>(name);
    if (!kind) {
      section.fail("kinds", fmt::format("has {}, but the kinds are {}", quote(name),
                                        fmt::join(kNames<notices::Kind>, ", ")));
    }
    filter.kinds.push_back(*kind);
  }
  return filter;
}

void read_hook(Section& section, NotifySettings& hook) {
  hook.url = section.text("url").value_or("");
  hook.url_file = section.path("url_file").value_or("");
  hook.token_file = section.path("token_file").value_or("");
  hook.ca_file = section.path("ca_file").value_or("");
  if (hook.type == ReceiverType::kWebhook) {
    hook.format = section.choice<WebhookFormat>("format").value_or(hook.format);
    hook.secret_file = section.path("secret_file").value_or("");
  }
  section.reject_unknown_keys();  // First, or a misspelt key would be reported as a missing one.
  if (hook.url.empty() == hook.url_file.empty()) {
    section.fail("", "needs one of url and url_file");
  }
  if (hook.type == ReceiverType::kWebhook && hook.format == WebhookFormat::kJson &&
      hook.secret_file.empty()) {
    section.fail("", "needs secret_file, with the key that signs a webhook's messages");
  }
}

NotifySettings read_receiver(Section& section) {
  const auto type = section.choice<ReceiverType>("type");
  if (!type) {
    section.fail("", fmt::format("needs a type: {}", fmt::join(kNames<ReceiverType>, ", ")));
  }
  NotifySettings receiver{.name = section.text("name").value_or(std::string{name_of(*type)}),
                          .type = *type,
                          .filter = read_notice_filter(section)};
  if (!kafka::is_topic_name(receiver.name)) {
    section.fail("name", "may have only letters, digits, dots, _ and -");
  }
  if (*type != ReceiverType::kKafka) {
    read_hook(section, receiver);
    return receiver;
  }
  receiver.topic = section.text("topic").value_or("fleetpulse-notices");
  if (!kafka::is_topic_name(receiver.topic)) {
    section.fail("topic", "may have only letters, digits, dots, _ and -");
  }
  return receiver;
}

}  // namespace

std::vector<NotifySettings> read_notify_tables(Section& top) {
  std::vector<NotifySettings> receivers;
  top.listed_tables("notify", [&](Section& section) {
    if (receivers.size() == kMaxReceivers) {
      section.fail("", fmt::format("has more than {} entries", kMaxReceivers));
    }
    NotifySettings receiver = read_receiver(section);
    if (std::ranges::count(receivers, receiver.name, &NotifySettings::name) > 0) {
      section.fail("", "has two entries named " + quote(receiver.name) + "; give each a name");
    }
    receivers.push_back(std::move(receiver));
  });
  return receivers;
}

}  // namespace fleetpulse::config
