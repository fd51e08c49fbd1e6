#include "daemon/notices/sender.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/threads/pause.h"
#include "connectors/http/webhook.h"

namespace fleetpulse::notices {
namespace {

constexpr Duration kLogPollInterval{250};
constexpr Duration kLongestRetryWait{15'000};
/// A message that is refused as malformed this often is given up, or it would block all others.
constexpr int kMaxRefusals = 8;

}  // namespace

Sender::Sender(NotifySettings settings, Receiver receiver, SharedLog& shared,
               std::function<answers::NoticeContext()> context)
    : settings_(std::move(settings)),
      receiver_(std::move(receiver)),
      shared_(shared),
      context_(std::move(context)),
      caught_up_to_(shared.delivered_to(settings_.name)),
      thread_(std::bind_front(&Sender::run, this)) {}

metrics::ReceiverHealth Sender::health() const {
  const Lock lock(mutex_);
  return health_;
}

void Sender::run(const std::stop_token& stop) {
  for (Duration wait = kLogPollInterval; !stop.stop_requested(); pause(stop, wait)) {
    const bool is_sent = send_changes(stop) && repeat_open(stop);
    wait = is_sent ? kLogPollInterval : std::min(2 * wait, kLongestRetryWait);
  }
}

bool Sender::send_changes(const std::stop_token& stop) {
  const Entries changed = shared_.after(shared_.delivered_to(name()));
  Entries batch;
  for (const auto& entry : changed) {
    if (settings_.filter.matches(entry->notice)) {
      batch.push_back(entry);
    }
    if (batch.size() == receiver_.batch_size || entry == changed.back()) {
      if (!batch.empty() && !attempt(std::exchange(batch, {}), /*is_repeat=*/false, stop)) {
        return false;
      }
      shared_.set_delivered(name(), entry->sequence);
    }
  }
  caught_up_to_ = shared_.delivered_to(name());
  return true;
}

bool Sender::repeat_open(const std::stop_token& stop) {
  const auto now = std::chrono::steady_clock::now();
  if (!receiver_.repeat_interval || now < repeat_at_) {
    return true;
  }
  Entries open = shared_.after(0);
  std::erase_if(open, [&](const auto& entry) {
    return !entry->notice.is_open() || entry->sequence > caught_up_to_ ||
           !settings_.filter.matches(entry->notice);
  });
  for (std::span rest = open; !rest.empty();) {
    const std::span batch = rest.first(std::min(rest.size(), receiver_.batch_size));
    if (!attempt(batch, /*is_repeat=*/true, stop)) {
      return false;
    }
    rest = rest.subspan(batch.size());
  }
  repeat_at_ = now + *receiver_.repeat_interval;
  return true;
}

bool Sender::attempt(std::span<const std::shared_ptr<const Entry>> batch, bool is_repeat,
                     const std::stop_token& stop) {
  if (stop.stop_requested()) {
    return false;
  }
  std::optional<std::string> failure;
  try {
    receiver_.send({batch, context_(), caught_up_to_, stop});
  } catch (const http::Refused& refusal) {
    failure = refusal.what();
    ++refusals_;
  } catch (const std::exception& error) {
    failure = error.what();
  }
  const bool is_given_up = refusals_ == kMaxRefusals;
  const std::int64_t count = is_repeat ? 0 : std::ssize(batch);
  const Lock lock(mutex_);
  ++health_.attempts;
  const bool was_up = std::exchange(health_.is_up, !failure);
  if (!failure) {
    health_.delivered += count;
    if (!was_up) {
      log(LogLevel::kInfo, fmt::format("[[notify]] '{}' takes notices again", name()));
    }
  } else if (is_given_up) {
    ++health_.failures;
    health_.dropped += count;
    log(LogLevel::kError, fmt::format("giving up on notice {} for [[notify]] '{}': {}",
                                      batch.front()->notice.id, name(), *failure));
  } else {
    ++health_.failures;
    if (was_up) {
      log(LogLevel::kWarning,
          fmt::format("cannot send to [[notify]] '{}', and will go on trying: {}", name(),
                      *failure));
    }
    return false;
  }
  refusals_ = 0;
  return true;
}

}  // namespace fleetpulse::notices
