#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/enum_names.h"
#include "events/event.h"
#include "events/notices.h"
#include "events/rejection.h"

namespace fleetpulse::formats {

/// `kAuto` detects a table by its header, and any other input record by record. `kJson` and
/// `kCsv` are native events, and `kLog` is any mix of the formats that are lines of a log.
// clang-format off
enum class Format : std::uint8_t {
  kAuto, kJson, kCsv,
  kJobcomp, kSacct, kSqueue, kSinfo, kKubernetes,
  kLog, kKernel, kTraining, kNvsentinel,
  kPrometheus, kTelegraf, kRedfish,
  kNvidiaSmi,
};
// clang-format on

}  // namespace fleetpulse::formats

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::formats::Format> =
    names("auto", "json", "csv", "jobcomp", "sacct", "squeue", "sinfo", "kubernetes", "log",
          "kernel", "training", "nvsentinel", "prometheus", "telegraf", "redfish", "nvidia-smi");

namespace fleetpulse::formats {

struct SourceSettings;

/// The Kafka record that carried the message being decoded.
struct KafkaRecord {
  std::string_view key;  ///< Must outlive the call to `decode`.
  std::optional<Time> time;
};

/// What a decoder needs to know that the bytes do not say.
struct DecodeOptions {
  Time arrival;                   ///< An event over a day later than this is rejected.
  std::string cluster;            ///< For events that name none. May be empty.
  std::string time_zone = "UTC";  ///< For times that have none.
  Format format = Format::kAuto;
  std::optional<KafkaRecord> record;             ///< Files and HTTP bodies have none.
  std::shared_ptr<const SourceSettings> source;  ///< From `configure`; null for the defaults.
  bool is_saved = false;  ///< A regular file, which may have been written long before it is read.
  std::string file_name;  ///< Without its folder. Slurm names a log after its job.
  std::string import_id;  ///< If set, every event belongs to this import.
  std::int64_t revision = 0;  ///< For events that state none.
};

/// Receives what a decoder finds, in the order of the input.
class EventSink {
 public:
  virtual ~EventSink() = default;

  /// `line` is where the event begins in its message, body or file, from 1.
  virtual void accept(Event&& event, std::int64_t line) = 0;
  virtual void reject(Rejection&& rejection) = 0;
  /// A valid record that yields no event.
  virtual void skip(SkipReason /*reason*/) {}
  /// Called at most once for each kind of warning in one file, body or Kafka message.
  virtual void warn(const Warning& /*warning*/) {}
};

/// Turns bytes into events. Bad input is never an exception: each record that cannot be used
/// becomes a Rejection, and its neighbours are still read. What the sink throws passes through.
///
/// A decoder keeps buffers between calls, but nothing that changes a result. Use one per thread,
/// and do not call it from its own sink.
class Decoder {
 public:
  Decoder();
  Decoder(Decoder&&) noexcept;
  Decoder& operator=(Decoder&&) noexcept;
  ~Decoder();

  /// Reads one Kafka message or HTTP body. One that is empty or blank yields nothing.
  void decode(std::string_view bytes, const DecodeOptions& options, EventSink& sink);

  /// Reads a file or pipe of any size to its end, in bounded memory. A record reaches the sink as
  /// soon as its line has arrived; for a pipe that stays open, `options.arrival` is moved on by the
  /// time spent reading. Throws std::runtime_error if the stream fails.
  void decode_stream(std::istream& input, const DecodeOptions& options, EventSink& sink);

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace fleetpulse::formats
