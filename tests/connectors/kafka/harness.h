#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/threads/mutex.h"
#include "connectors/kafka/consumer.h"
#include "connectors/kafka/producer.h"

namespace fleetpulse::kafka {

/// Bounds a test that has already failed. Nothing is expected to take this long.
inline constexpr Duration kTestTimeout = std::chrono::seconds{90};

using Payloads = std::vector<std::string>;

/// `prefix0`, `prefix1` and so on.
inline Payloads numbered(const std::string& prefix, int count) {
  Payloads payloads;
  payloads.reserve(count);
  for (int number = 0; number < count; ++number) {
    payloads.push_back(prefix + std::to_string(number));
  }
  return payloads;
}

/// Sends under one key, and so in order, and waits for delivery.
inline void publish(const Settings& settings, const Payloads& payloads, Feed feed = Feed::kJobs) {
  Producer producer(settings, {});
  for (const auto& payload : payloads) {
    producer.send(feed, "key", payload);
  }
  producer.flush(kTestTimeout);
}

/// The message of the exception that `action` throws, or nothing.
inline std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return {};
}

/// Keeps the lines that an operator would see.
class CapturedLog {
 public:
  Log log() {
    return [this](LogLevel level, std::string_view line) {
      const Lock lock(mutex_);
      if (level != LogLevel::kDebug) {
        lines_.emplace_back(line);
      }
    };
  }

  std::vector<std::string> lines_with(std::string_view text) const {
    const Lock lock(mutex_);
    auto lines = lines_;
    std::erase_if(lines, [&](const auto& line) { return line.find(text) == std::string::npos; });
    return lines;
  }

 private:
  mutable Mutex mutex_;
  std::vector<std::string> lines_ GUARDED_BY(mutex_);
};

/// A consumer with all that it has read and logged.
struct Reader {
  explicit Reader(const Settings& settings, LogPositions stored = {})
      : consumer(settings, std::move(stored), logged.log()) {}

  void poll_until(const std::function<bool()>& is_done, std::size_t max_records = 1000) {
    const auto deadline = std::chrono::steady_clock::now() + kTestTimeout;
    while (!is_done()) {
      ASSERT_LT(std::chrono::steady_clock::now(), deadline)
          << testing::PrintToString(logged.lines_with(""));
      consumer.poll(Duration{20}, max_records, [this](const Record& record) {
        payloads.emplace_back(record.payload);
        return on_record(record);
      });
    }
  }

  /// Polls until `count` records have come in all, and no more are left.
  void read(std::size_t count) {
    poll_until([&] {
      const auto status = consumer.status();
      return payloads.size() >= count && status.caught_up && !status.lagging_at;
    });
  }

  CapturedLog logged;
  Consumer consumer;
  Payloads payloads;
  RecordHandler on_record = [](const Record&) { return std::nullopt; };
};

}  // namespace fleetpulse::kafka
