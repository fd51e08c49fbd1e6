#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>

#include "base/time.h"

namespace fleetpulse::formats {

class Transcoder;

/// A window on the unread part of a message or a stream, so that one reader serves both. UTF-16 and
/// UTF-32 appear as UTF-8, and a byte-order mark is dropped. A stream is read only as far as its
/// reader looks, and what has been consumed is forgotten.
///
/// Views into the window last until the next `has`, `peek` or `line_at`.
class Input {
 public:
  /// `bytes` and `stream` must outlive the Input.
  explicit Input(std::string_view bytes);
  explicit Input(std::istream& stream);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input();

  /// Whether there is a byte at `index`, waiting for it if need be.
  bool has(std::size_t index) { return index < window_.size() || extend_to(index); }
  /// The byte at `index`, or NUL past the end.
  char peek(std::size_t index) { return has(index) ? window_[index] : '\0'; }
  /// From `index` to the next CR or LF, or the first `max_bytes` of that.
  std::string_view line_at(std::size_t index, std::size_t max_bytes);

  /// What has arrived and is not yet consumed.
  std::string_view window() const { return window_; }
  void consume(std::size_t bytes);

  /// The line that the window begins on, from 1.
  std::int64_t line() const { return line_; }
  /// How long after opening a stream its latest bytes arrived.
  Duration waited() const { return waited_; }

 private:
  void begin_text();
  bool extend_to(std::size_t index);
  void read_available(std::string& into);

  std::string_view window_;
  std::istream* stream_ = nullptr;          ///< Null for a message, and once the stream has ended.
  std::unique_ptr<Transcoder> transcoder_;  ///< Null for UTF-8.
  std::string buffer_;  ///< Ends with the window, unless that lies in a UTF-8 message.
  std::int64_t line_ = 1;
  std::chrono::steady_clock::time_point opened_;
  Duration waited_{0};
};

}  // namespace fleetpulse::formats
