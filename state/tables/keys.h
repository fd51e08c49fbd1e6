#pragma once

// The parts of a key, encoded so that keys sort as their parts do.

#include <cstdint>
#include <string>
#include <string_view>

#include "base/id.h"
#include "base/time.h"

namespace fleetpulse::state {

/// Text without a NUL byte.
using Name = std::string_view;

inline bool is_name(std::string_view text) {
  return text.find('\0') == std::string_view::npos;
}

/// A time or number that sorts in reverse, since every scan runs forward.
template <class Value>
struct Descending {
  Value value;
};

void append_part(std::string& key, Name name);
void append_part(std::string& key, std::int64_t number);
void append_part(std::string& key, Time time);
void append_part(std::string& key, Descending<std::int64_t> number);
void append_part(std::string& key, Descending<Time> time);

/// Each removes one part from the front of `key`, and throws StoreError if the key is too short.
void take_part(std::string_view& key, Name& name);
void take_part(std::string_view& key, std::int64_t& number);
void take_part(std::string_view& key, Time& time);
void take_part(std::string_view& key, Descending<std::int64_t>& number);
void take_part(std::string_view& key, Descending<Time>& time);
template <class Tag, class Number>
void take_part(std::string_view& key, Id<Tag, Number>& id) {
  std::int64_t number = 0;
  take_part(key, number);
  id = Id<Tag, Number>{static_cast<Number>(number)};
}

/// The keys in [from, to).
struct KeyRange {
  std::string from;
  std::string to;

  static KeyRange with_prefix(std::string prefix);
};

}  // namespace fleetpulse::state
