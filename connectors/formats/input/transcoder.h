#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace fleetpulse::formats {

/// Turns a document in UTF-16 or UTF-32 into UTF-8, a piece at a time. ICU tells which it is in.
class Transcoder {
 public:
  /// How much of a document `open` looks at.
  static constexpr std::size_t kSampleBytes = 32;

  /// Null if the document that begins with `sample` is in neither encoding.
  static std::unique_ptr<Transcoder> open(std::string_view sample);

  virtual ~Transcoder() = default;

  /// A character that `bytes` cuts in two waits for the next piece. What is no character becomes
  /// U+FFFD.
  virtual void append(std::string_view bytes, bool is_last, std::string& utf8) = 0;
};

}  // namespace fleetpulse::formats
