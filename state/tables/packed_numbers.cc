#include "state/tables/packed_numbers.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "state/store/store_error.h"

namespace fleetpulse::state {
namespace {

constexpr int kMostBitsAtOnce = 56;
constexpr int kOrderOfNumbers = 3;

std::uint64_t zigzag(std::int64_t number) {
  return (static_cast<std::uint64_t>(number) << 1) ^ static_cast<std::uint64_t>(number >> 63);
}

std::uint64_t unzigzag(std::uint64_t bits) {
  return (bits >> 1) ^ -(bits & 1);
}

void require_packed(bool is_well_formed) {
  if (!is_well_formed) [[unlikely]] {
    throw StoreError("the store holds samples that cannot be read");
  }
}

}  // namespace

void BitWriter::write_bits(std::uint64_t bits, int count) {
  waiting_ |= bits << waiting_count_;
  for (waiting_count_ += count; waiting_count_ >= 8; waiting_count_ -= 8, waiting_ >>= 8) {
    bytes_.push_back(static_cast<char>(waiting_));
  }
}

void BitWriter::write_code(std::uint64_t value, int order) {
  const std::uint64_t shifted = value + (std::uint64_t{1} << order);
  const int width = static_cast<int>(std::bit_width(shifted)) - 1;
  write_bits(std::uint64_t{1} << (width - order), width - order + 1);
  write_bits(shifted ^ (std::uint64_t{1} << width), width);
}

void BitWriter::write_number(std::int64_t number) {
  write_code(zigzag(number), kOrderOfNumbers);
}

void BitWriter::write_series(std::span<const std::int64_t> values) {
  if (values.empty()) {
    return;
  }
  write_number(values[0]);
  // The common factor of the steps, and about how many bits the steps and their changes take.
  std::int64_t factor = 0;
  std::array<std::size_t, 2> widths{};
  for (std::size_t index = 1; index < values.size() && factor != 1; ++index) {
    factor = std::gcd(factor, values[index] - values[index - 1]);
  }
  write_code(static_cast<std::uint64_t>(factor), 0);
  if (factor == 0) {
    return;
  }
  const auto step_to = [&](std::size_t index) {
    const std::int64_t step = values[index] - values[index - 1];
    return factor == 1 ? step : step / factor;
  };
  for (std::size_t index = 2; index < values.size(); ++index) {
    widths[0] += std::bit_width(zigzag(step_to(index)));
    widths[1] += std::bit_width(zigzag(step_to(index) - step_to(index - 1)));
  }
  const bool is_counter = widths[1] < widths[0];
  const std::size_t width = widths[is_counter ? 1 : 0];
  const auto order = static_cast<int>(width / values.size());
  write_bits(is_counter ? 1 : 0, 1);
  write_code(width == 0 ? 0 : static_cast<std::uint64_t>(order) + 1, 1);
  write_number(step_to(1));
  for (std::size_t index = 2; index < values.size() && width > 0; ++index) {
    write_code(zigzag(step_to(index) - (is_counter ? step_to(index - 1) : 0)), order);
  }
}

std::string BitWriter::finish() && {
  write_bits(0, (8 - waiting_count_) % 8);
  return std::move(bytes_);
}

std::uint64_t BitReader::peek() const {
  std::uint64_t bits = 0;
  const std::size_t first = position_ / 8;
  if (first + sizeof bits <= bytes_.size()) [[likely]] {
    std::memcpy(&bits, &bytes_[first], sizeof bits);
  } else if (first < bytes_.size()) {
    std::memcpy(&bits, &bytes_[first], bytes_.size() - first);
  }
  return bits >> (position_ % 8);
}

std::uint64_t BitReader::read_bits(int count) {
  const std::uint64_t bits = peek() & ((std::uint64_t{1} << count) - 1);
  position_ += static_cast<std::size_t>(count);
  require_packed(position_ <= 8 * bytes_.size());
  return bits;
}

std::uint64_t BitReader::read_code(int order) {
  const int zeros = std::countr_zero(peek());
  const int width = zeros + order;
  require_packed(width <= kMostBitsAtOnce);
  position_ += static_cast<std::size_t>(zeros) + 1;
  return (read_bits(width) | std::uint64_t{1} << width) - (std::uint64_t{1} << order);
}

std::int64_t BitReader::read_number() {
  return static_cast<std::int64_t>(unzigzag(read_code(kOrderOfNumbers)));
}

std::size_t BitReader::read_count(std::size_t most) {
  const auto count = static_cast<std::size_t>(read_number());
  require_packed(count <= most);
  return count;
}

void BitReader::read_series(std::span<std::int64_t> values) {
  if (values.empty()) {
    return;
  }
  values[0] = read_number();
  const std::uint64_t factor = read_code(0);
  if (factor == 0) {
    std::ranges::fill(values, std::int64_t{values[0]});
    return;
  }
  const bool is_counter = read_bits(1) != 0;
  const std::uint64_t code = read_code(1);
  require_packed(code <= kMostBitsAtOnce);
  // Unsigned, so that damaged bytes wrap around where they would overflow.
  auto step = static_cast<std::uint64_t>(read_number());
  for (std::size_t index = 1; index < values.size(); ++index) {
    if (index > 1) {
      step = (is_counter ? step : 0) +
             (code == 0 ? 0 : unzigzag(read_code(static_cast<int>(code) - 1)));
    }
    values[index] =
        static_cast<std::int64_t>(static_cast<std::uint64_t>(values[index - 1]) + step * factor);
  }
}

}  // namespace fleetpulse::state
