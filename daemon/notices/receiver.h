#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>

#include "answers/notices/messages.h"
#include "daemon/config/config.h"

namespace fleetpulse::notices {

/// Some notices on their way to one receiver.
struct Delivery {
  std::span<const std::shared_ptr<const Entry>> entries;
  const answers::NoticeContext& context;
  Sequence caught_up_to = 0;  ///< The receiver has had every change up to this one.
  std::stop_token stop;
};

/// A system that notices are sent to. For one thread at a time.
struct Receiver {
  /// Returns once the receiver has them all. Throws http::Refused or std::runtime_error, with a
  /// cause that is safe to log.
  std::function<void(const Delivery&)> send;
  std::size_t batch_size = 1;
  /// How often open notices are sent again, to a receiver that would forget them.
  std::optional<Duration> repeat_interval;
};

/// Reads the receiver's secrets, and connects to no hook yet. Throws ConfigError.
Receiver make_receiver(const NotifySettings& settings, const Config& config);

}  // namespace fleetpulse::notices
