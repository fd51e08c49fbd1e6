#pragma once

// What every format promises of any bytes at all. The mutation test and the fuzzer both check it.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "connectors/formats/native/encoder.h"
#include "connectors/formats/settings.h"
#include "events/limits.h"

namespace fleetpulse::formats {

/// Holds a folder for each format, named after it. Each file in that is a sound input, except one
/// named `settings`, whose lines of `key=value` configure the source.
inline const std::filesystem::path kSamplesFolder = "tests/connectors/formats/samples";
inline constexpr Time kSamplesArrival{std::chrono::sys_days{std::chrono::year{2026} / 3 / 4}};

inline DecodeOptions sample_options(std::string_view format) {
  SettingList settings{{"format", std::string{format}}};
  std::ifstream file{kSamplesFolder / format / "settings"};
  for (std::string line; std::getline(file, line);) {
    std::ranges::move(parse_settings(line), std::back_inserter(settings));
  }
  return configure({.arrival = kSamplesArrival}, settings);
}

struct Findings : EventSink {
  void accept(Event&& event, std::int64_t /*line*/) override { events.push_back(std::move(event)); }
  void reject(Rejection&& rejection) override { rejections.push_back(std::move(rejection)); }
  void skip(SkipReason reason) override { skips.push_back(reason); }
  void warn(const Warning& warning) override { warnings.push_back(warning.message); }

  std::vector<Event> events;
  std::vector<Rejection> rejections;
  std::vector<SkipReason> skips;
  std::vector<std::string> warnings;
};

inline bool is_presentable(const Rejection& rejection) {
  return !rejection.cause.empty() && rejection.text.size() <= kMaxRejectedTextBytes &&
         is_utf8(rejection.field) && is_utf8(rejection.cause) && is_utf8(rejection.text);
}

/// The promise that decoding `bytes` breaks; empty if it keeps them all.
inline std::string broken_promise(std::string_view bytes, DecodeOptions options) {
  static Decoder reused;
  Findings message;
  reused.decode(bytes, options, message);
  Findings streamed;
  std::istringstream stream{std::string{bytes}};
  Decoder{}.decode_stream(stream, options, streamed);
  // A stream's events are sent before its checksum is reached, so it can only report the damage.
  const bool is_corrupt_gzip = message.events.empty() && message.rejections.size() == 1 &&
                               message.rejections[0].cause.starts_with("the gzip data is damaged");
  if (is_corrupt_gzip ? streamed.rejections.empty()
                      : streamed.events != message.events || streamed.skips != message.skips ||
                            streamed.rejections.size() != message.rejections.size()) {
    return "a used decoder reads a message as a new one reads a stream";
  }

  Findings all = message;
  options.record = KafkaRecord{.key = "key", .time = options.arrival};
  reused.decode(bytes, options, all);
  if (!std::ranges::all_of(all.rejections, is_presentable) ||
      !std::ranges::all_of(all.warnings, is_utf8)) {
    return "rejections and warnings are bounded UTF-8 with a cause";
  }

  std::string json;
  for (const Event& event : all.events) {
    append_json(event, json);
  }
  Findings again;
  options.format = Format::kAuto;
  reused.decode(json, options, again);
  return again.events == all.events ? "" : "events survive being sent as native JSON";
}

}  // namespace fleetpulse::formats
