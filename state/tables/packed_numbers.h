#pragma once

// Series of integers in a few bits each. A series is stored as its first value and the differences,
// or the differences of those, in an exponential Golomb code that is sized for the series. A
// constant series, or one that rises evenly, takes no bits beyond its head, and one that is so for
// long stretches takes bits only where they end.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fleetpulse::state {

/// Values are less than 2^48 in magnitude.
class BitWriter {
 public:
  void write_number(std::int64_t number);
  /// The reader must know how many there are.
  void write_series(std::span<const std::int64_t> values);

  std::string finish() &&;

 private:
  void write_bits(std::uint64_t bits, int count);
  void write_code(std::uint64_t value, int order);

  std::string bytes_;
  std::uint64_t waiting_ = 0;
  int waiting_count_ = 0;
  std::vector<std::int64_t> steps_;  // Kept from series to series, to save allocating it.
};

/// Throws StoreError on bytes that a BitWriter did not write. `bytes` must outlive it.
class BitReader {
 public:
  explicit BitReader(std::string_view bytes) : bytes_(bytes) {}

  std::int64_t read_number();
  /// A number that must be from 0 to `most`.
  std::size_t read_count(std::size_t most);
  void read_series(std::span<std::int64_t> values);

 private:
  /// At least the next 57 bits, padded with zeros past the end.
  std::uint64_t peek() const;
  std::uint64_t read_bits(int count);
  std::uint64_t read_code(int order);

  std::string_view bytes_;
  std::size_t position_ = 0;  // In bits.
};

}  // namespace fleetpulse::state
