#pragma once

// The encoding of stored values. Integers are varints. A record is a bit mask of the fields that
// differ from their defaults, then those fields; so a field added at the end reads as its default
// from older data. `kFields<Record>` lists a record's fields.

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "base/enum_names.h"
#include "base/id.h"
#include "base/time.h"
#include "state/store/store_error.h"

namespace fleetpulse::state {

static_assert(std::endian::native == std::endian::little,
              "doubles are stored as their bytes in memory");

/// A tuple of pointers to members. Specialised for each record.
template <class Record>
inline constexpr std::monostate kFields;

template <class Value>
concept Record = !std::is_same_v<decltype(kFields<Value>), const std::monostate>;

template <class Value>
concept Integer =
    std::is_integral_v<Value> || std::is_enum_v<Value> || std::is_same_v<Value, __int128>;

template <class Value>
const Value& default_value() {
  static const Value value{};
  return value;
}

/// Calls `visit(bit, field)` for each of a record's fields.
template <Record Value, class Visit>
void for_each_field(Visit visit) {
  static_assert(std::tuple_size_v<decltype(kFields<Value>)> < 64);
  [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    (visit(std::int64_t{1} << kIndex, std::get<kIndex>(kFields<Value>)), ...);
  }(std::make_index_sequence<std::tuple_size_v<decltype(kFields<Value>)>>{});
}

/// The bits of the fields that differ from their defaults.
template <Record Value>
std::int64_t stated_fields(const Value& record) {
  const auto& usual = default_value<Value>();
  std::int64_t mask = 0;
  for_each_field<Value>(
      [&](std::int64_t bit, auto field) { mask |= record.*field == usual.*field ? 0 : bit; });
  return mask;
}

/// Wide enough for the varint of a `Value`. Few values need the slower 128 bits.
template <Integer Value>
using Wide = std::conditional_t<std::is_same_v<Value, __int128>, __int128, std::int64_t>;
template <Integer Value>
using Bits = std::conditional_t<std::is_same_v<Value, __int128>, unsigned __int128, std::uint64_t>;

/// Appends values to a string.
class Writer {
 public:
  explicit Writer(std::string& out) : out_(out) {}

  void write(const auto&... values) {
    (put(values), ...);
    flush();
  }

 private:
  static constexpr std::size_t kLongestNumberBytes = 19;

  /// Values gather in a buffer, since a string is slow to take one byte at a time.
  char* room_for_number() {
    if (buffer_.size() - buffered_ < kLongestNumberBytes) {
      flush();
    }
    return &buffer_[buffered_];
  }

  void flush() { out_.append(buffer_.data(), std::exchange(buffered_, 0)); }

  template <Integer Value>
  void put(Value value) {
    const auto number = static_cast<Wide<Value>>(value);
    // The sign goes in the lowest bit, so that small negative numbers stay short.
    auto bits = (static_cast<Bits<Value>>(number) << 1) ^
                static_cast<Bits<Value>>(number >> (8 * sizeof number - 1));
    char* next = room_for_number();
    for (; bits >= 0x80; bits >>= 7) {
      *next++ = static_cast<char>(bits | 0x80);
    }
    *next++ = static_cast<char>(bits);
    buffered_ = static_cast<std::size_t>(next - buffer_.data());
  }

  void put(double value) {
    std::memcpy(room_for_number(), &value, sizeof value);
    buffered_ += sizeof value;
  }

  void put(Duration value) { put(value.count()); }
  void put(Time value) { put(value.time_since_epoch()); }

  template <class Tag, class Number>
  void put(Id<Tag, Number> id) {
    put(id.value());
  }

  void put(const std::string& value) {
    put(value.size());
    if (value.size() <= buffer_.size() - buffered_) {
      buffered_ += value.copy(buffer_.data() + buffered_, value.size());
    } else {
      flush();
      out_.append(value);
    }
  }

  template <class Value>
  void put(const std::optional<Value>& value) {
    put(value.has_value());
    if (value) {
      put(*value);
    }
  }

  /// `value` is never null: null is the default of a pointer field, and defaults are not written.
  template <class Value>
  void put(const std::shared_ptr<const Value>& value) {
    put(*value);
  }

  template <class... Kinds>
  void put(const std::variant<Kinds...>& value) {
    put(value.index());
    std::visit([&](const auto& held) { this->put(held); }, value);
  }

  template <class First, class Second>
  void put(const std::pair<First, Second>& value) {
    put(value.first);
    put(value.second);
  }

  template <std::ranges::sized_range Values>
  void put(const Values& values) {
    put(values.size());
    for (const auto& value : values) {
      put(value);
    }
  }

  template <class Enum, class Value>
  void put(const EnumMap<Enum, Value>& map) {
    put(map.values);
  }

  template <Record Value>
  void put(const Value& record) {
    const std::int64_t mask = stated_fields(record);
    put(mask);
    for_each_field<Value>([&](std::int64_t bit, auto field) {
      if (mask & bit) {
        this->put(record.*field);
      }
    });
  }

  std::string& out_;
  std::array<char, 1024> buffer_;
  std::size_t buffered_ = 0;
};

/// Reads what a Writer wrote. The values to fill must hold their defaults. Throws StoreError on
/// malformed bytes.
class Parser {
 public:
  explicit Parser(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }

  template <class Value>
  Value read() {
    Value value{};
    read(value);
    return value;
  }

  template <Integer Value>
  void read(Value& value) {
    Bits<Value> bits = 0;
    for (std::size_t shift = 0, length = 0;; shift += 7) {
      require(shift < 8 * sizeof bits && length < rest_.size());
      const auto byte = static_cast<unsigned char>(rest_[length++]);
      bits |= static_cast<Bits<Value>>(byte & 0x7f) << shift;
      if (byte < 0x80) {
        rest_.remove_prefix(length);
        break;
      }
    }
    const auto number = static_cast<Wide<Value>>(bits >> 1) ^ -static_cast<Wide<Value>>(bits & 1);
    if constexpr (requires { kNames<Value>.size(); }) {
      require(number >= 0 && std::cmp_less(number, kCount<Value>));
    }
    value = static_cast<Value>(number);
  }

  void read(double& value) { std::memcpy(&value, take(sizeof value).data(), sizeof value); }
  void read(Duration& value) { value = Duration{read<Duration::rep>()}; }
  void read(Time& value) { value = Time{read<Duration>()}; }
  void read(std::string& value) { value = take(read_size()); }

  template <class Tag, class Number>
  void read(Id<Tag, Number>& id) {
    id = Id<Tag, Number>{read<Number>()};
  }

  template <class Value>
  void read(std::optional<Value>& value) {
    if (read<bool>()) {
      read(value.emplace());
    }
  }

  template <class Value>
  void read(std::shared_ptr<const Value>& value) {
    value = std::make_shared<const Value>(read<Value>());
  }

  template <class... Kinds>
  void read(std::variant<Kinds...>& value) {
    const auto held = read<std::size_t>();
    require(held < sizeof...(Kinds));
    std::size_t index = 0;
    ((index++ == held ? read(value.template emplace<Kinds>()) : void()), ...);
  }

  template <class First, class Second>
  void read(std::pair<First, Second>& value) {
    read(value.first);
    read(value.second);
  }

  template <class Value>
  void read(std::vector<Value>& values) {
    values.resize(read_size());
    for (Value& value : values) {
      read(value);
    }
  }

  template <class Value, std::size_t kSize>
  void read(std::array<Value, kSize>& values) {
    const std::size_t size = read_size();
    require(size <= kSize);
    for (std::size_t index = 0; index < size; ++index) {
      read(values[index]);
    }
  }

  template <class Key, class Value, class Order>
  void read(std::map<Key, Value, Order>& values) {
    for (std::size_t left = read_size(); left > 0; --left) {
      read(values[read<Key>()]);
    }
  }

  template <class Enum, class Value>
  void read(EnumMap<Enum, Value>& map) {
    read(map.values);
  }

  template <Record Value>
  void read(Value& record) {
    const auto mask = read<std::int64_t>();
    require(mask >> std::tuple_size_v<decltype(kFields<Value>)> == 0);
    for_each_field<Value>([&](std::int64_t bit, auto field) {
      if (mask & bit) {
        // A nested record's mask is relative to its type's defaults, which may differ from the
        // value that the outer record gives it by default.
        if constexpr (Record<std::remove_reference_t<decltype(record.*field)>>) {
          record.*field = {};
        }
        this->read(record.*field);
      }
    });
  }

 private:
  static void require(bool is_well_formed) {
    if (!is_well_formed) [[unlikely]] {
      fail();
    }
  }

  [[noreturn, gnu::noinline]] static void fail() {
    throw StoreError("the store holds a record that cannot be read");
  }

  std::size_t read_size() {
    const auto size = read<std::size_t>();
    require(size <= rest_.size());
    return size;
  }

  std::string_view take(std::size_t size) {
    require(size <= rest_.size());
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

}  // namespace fleetpulse::state
