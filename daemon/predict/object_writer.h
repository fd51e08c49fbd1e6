#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace fleetpulse::predict {

/// Appends one JSON object to a string. A look-up's answer has hundreds of members, and building a
/// tree of them first would take longer than predicting does.
class ObjectWriter {
 public:
  explicit ObjectWriter(std::string& out) : out_(out) {}

  /// Begins a member, whose value the caller appends. `name` needs no escapes.
  std::string& member(std::string_view name);

  /// Null where the value is absent, empty or not finite.
  void number(std::string_view name, std::optional<double> value);
  void flag(std::string_view name, std::optional<bool> value);
  void text(std::string_view name, std::string_view value);

  /// Without a fraction, if it is whole.
  void count(std::string_view name, double value);
  void texts(std::string_view name, std::span<const std::string> values);

  /// There must be a member.
  void close() { out_ += '}'; }

 private:
  std::string& out_;
  char separator_ = '{';
};

}  // namespace fleetpulse::predict
