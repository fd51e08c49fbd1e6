#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.h"

namespace fleetpulse::formats {

/// A read-only view of part of a JsonDocument. What is missing, null or of another type reads as
/// empty, so paths need no checks on the way: `pod["spec"]["nodeName"].text()`.
class JsonValue {
 public:
  /// False for what is missing or null.
  explicit operator bool() const;
  bool is_object() const;
  bool is_array() const;

  JsonValue operator[](std::string_view key) const;
  /// The first of these members that is neither missing nor null.
  JsonValue first_of(std::initializer_list<std::string_view> keys) const;
  /// True for a member that is null, too.
  bool has(std::string_view key) const;
  std::vector<JsonValue> elements() const;
  std::vector<std::pair<std::string_view, JsonValue>> members() const;

  /// A string's content.
  std::string_view text() const;
  /// A string's content, or a number or boolean spelled out.
  std::string scalar() const;
  /// The value written as JSON, to outlast its document.
  std::string json() const;
  /// A finite number, or a string that spells one.
  std::optional<double> number() const;
  /// A whole number, or a string that spells one, with all 64 bits.
  std::optional<std::int64_t> integer() const;
  std::optional<bool> boolean() const;
  /// A string or a number that `parse_time` reads.
  std::optional<Time> time(std::string_view zone) const;

 private:
  friend class JsonDocument;
  struct Access;  ///< Keeps simdjson out of this header.

  std::array<std::uintptr_t, 2> element_{};  ///< All zero for what is missing.
};

class JsonDocument {
 public:
  JsonDocument();
  ~JsonDocument();

  /// Nothing unless `text` is one well-formed value. Views last until the next call.
  std::optional<JsonValue> parse(std::string_view text);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace fleetpulse::formats
