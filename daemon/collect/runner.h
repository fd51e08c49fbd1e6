#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/threads/mutex.h"
#include "connectors/collectors/collector.h"
#include "daemon/collect/batch.h"
#include "daemon/collect/cursor_file.h"
#include "daemon/config/config.h"

namespace fleetpulse::collect {

/// How long to wait after this many failures in a row: from an eighth of the collector's interval,
/// doubling up to four intervals.
Duration pause_after(int failures, Duration interval);

/// Drives one collector, and keeps its status.
class Runner : private collectors::Sink {
 public:
  /// Throws formats::SettingError.
  Runner(const Config& config, const collectors::Settings& settings, Destination destination);

  /// Goes on from the saved cursor until a stop is requested. Failures are logged and retried.
  void follow(const CursorFile& cursor_file, const std::stop_token& stop);

  /// Reads `range` once, calling `after_round` as it goes. Throws what makes a round fail.
  void read(TimeRange range, const std::function<void()>& after_round);

  /// Any thread may call it.
  CollectorStatus status() const;

 private:
  void accept(Event&& event, std::int64_t line) override;
  void reject(Rejection&& rejection) override;
  void skip(SkipReason reason) override;
  void warn(const Warning& warning) override;
  void commit(const collectors::Progress& progress) override;

  void deliver_if_full();
  void deliver();
  collectors::Pace run_round(collectors::Collector& collector);
  void note_failure(const std::string& error);
  void tell(LogLevel level, std::string_view message) const;

  collectors::Context context_;
  const Destination destination_;
  const CursorFile* cursor_file_ = nullptr;
  Batch batch_;
  std::int64_t commits_ = 0;
  std::string decoders_warning_;  // The first within about an hour.
  Time warned_at_;

  mutable Mutex mutex_;
  CollectorStatus status_ GUARDED_BY(mutex_);
};

}  // namespace fleetpulse::collect
