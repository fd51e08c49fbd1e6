#include "state/tables/keys.h"

#include <array>
#include <utility>

#include "state/store/store_error.h"

namespace fleetpulse::state {
namespace {

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

std::string_view take(std::string_view& key, std::size_t size) {
  if (size > key.size()) {
    throw StoreError("the store holds a key that cannot be read");
  }
  return std::exchange(key, key.substr(size)).substr(0, size);
}

}  // namespace

void append_part(std::string& key, Name name) {
  key.append(name).push_back('\0');
}

void append_part(std::string& key, std::int64_t number) {
  std::uint64_t bits = static_cast<std::uint64_t>(number) ^ kSignBit;
  std::array<char, sizeof bits> big_endian{};
  for (auto byte = big_endian.rbegin(); byte != big_endian.rend(); ++byte, bits >>= 8) {
    *byte = static_cast<char>(bits);
  }
  key.append(big_endian.data(), big_endian.size());
}

void append_part(std::string& key, Time time) {
  append_part(key, time.time_since_epoch().count());
}

void append_part(std::string& key, Descending<std::int64_t> number) {
  append_part(key, ~number.value);
}

void append_part(std::string& key, Descending<Time> time) {
  append_part(key, ~time.value.time_since_epoch().count());
}

void take_part(std::string_view& key, Name& name) {
  name = take(key, key.find('\0'));
  key.remove_prefix(1);
}

void take_part(std::string_view& key, std::int64_t& number) {
  std::uint64_t bits = 0;
  for (const char byte : take(key, sizeof bits)) {
    bits = bits << 8 | static_cast<unsigned char>(byte);
  }
  number = static_cast<std::int64_t>(bits ^ kSignBit);
}

void take_part(std::string_view& key, Time& time) {
  std::int64_t milliseconds = 0;
  take_part(key, milliseconds);
  time = Time{Duration{milliseconds}};
}

void take_part(std::string_view& key, Descending<std::int64_t>& number) {
  take_part(key, number.value);
  number.value = ~number.value;
}

void take_part(std::string_view& key, Descending<Time>& time) {
  Descending<std::int64_t> milliseconds{};
  take_part(key, milliseconds);
  time.value = Time{Duration{milliseconds.value}};
}

KeyRange KeyRange::with_prefix(std::string prefix) {
  // Every prefix holds a table's tag, so at least one byte is below 0xff.
  std::string next = prefix.substr(0, prefix.find_last_not_of('\xff') + 1);
  ++next.back();
  return {std::move(prefix), std::move(next)};
}

}  // namespace fleetpulse::state
