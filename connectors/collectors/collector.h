#pragma once

// What a collector implements. To add one: give it a value in `CollectorType`, write it in a folder
// named for the source, and add it to `make_collector`.

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "connectors/collectors/settings.h"
#include "connectors/formats/decoder.h"

namespace fleetpulse::collectors {

/// How far a collector has come.
struct Progress {
  /// Any text from which the collector can go on in a new process. It must hold no secret.
  std::string cursor;
  std::optional<Time> collected_until;
  std::optional<double> backfill_ratio;  ///< From 0 to 1, while history is being read.
};

/// Takes a collector's events. Any call may block, and throws if they cannot be delivered.
class Sink : public formats::EventSink {
 public:
  /// Returns once all that was accepted is durable, and only then saves the cursor. A crash can
  /// therefore repeat events, which is harmless, but never lose one.
  virtual void commit(const Progress& progress) = 0;
};

/// What a collector is made from.
struct Context {
  Settings settings;
  formats::DecodeOptions options;  ///< Made from `settings.source`. The collector sets `arrival`.
  std::string cursor;              ///< The last one committed. Empty at first, and maybe damaged.
  /// What to read. `from` applies where there is no cursor. `to` is `kDistantFuture` for a
  /// collector that follows its source; otherwise it is dropped after its first `kCaughtUp`.
  TimeRange range;
  std::stop_token stop;  ///< Once a stop is requested, a round should soon return or throw.

  bool follows() const { return range.to == kDistantFuture; }
};

enum class Pace : std::uint8_t {
  kBehind,    ///< There is more to read, so the next round begins at once.
  kCaughtUp,  ///< The next round begins after `Settings::interval`.
};

struct Round {
  Pace pace = Pace::kCaughtUp;
  std::string warning;  ///< See `CollectorStatus::warning`.
};

/// Reads one source, on a thread of its own.
class Collector {
 public:
  virtual ~Collector() = default;

  /// Reads a bounded amount, and commits it. If anything fails it throws a std::exception, whose
  /// text is shown to users and so must hold no credential. The collector is then destroyed, and
  /// after a pause a new one is made from the last cursor.
  virtual Round collect(Time now, Sink& sink) = 0;
};

/// May throw as `collect` does.
std::unique_ptr<Collector> make_collector(const Context& context);

}  // namespace fleetpulse::collectors
