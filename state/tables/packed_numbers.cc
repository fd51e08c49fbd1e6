#include "state/tables/packed_numbers.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>

#include "state/store/store_error.h"

namespace fleetpulse::state {
namespace {

constexpr int kMostBitsAtOnce = 56;
constexpr int kOrderOfNumbers = 3;
/// In place of an order: only the differences that are not 0 follow, each after a count of zeros.
constexpr std::uint64_t kSparse = kMostBitsAtOnce + 1;
/// Such a count takes about this many bits, and a zero otherwise takes one.
constexpr std::ptrdiff_t kBitsInCount = 6;

std::uint64_t zigzag(std::int64_t number) {
  return (static_cast<std::uint64_t>(number) << 1) ^ static_cast<std::uint64_t>(number >> 63);
}

std::uint64_t unzigzag(std::uint64_t bits) {
  return (bits >> 1) ^ -(bits & 1);
}

/// Divides the steps by their greatest common factor, and returns that: 0 if all of them are 0.
std::int64_t take_common_factor(std::span<std::int64_t> steps) {
  std::int64_t factor = 0;
  for (std::size_t index = 0; index < steps.size() && factor != 1; ++index) {
    // Most steps need no division to show that they leave the factor as it is.
    if (const std::int64_t step = steps[index];
        step != 0 && step != factor && (factor == 0 || step % factor != 0)) {
      factor = std::gcd(factor, step);
    }
  }
  for (std::size_t index = 0; index < steps.size() && factor > 1; ++index) {
    steps[index] = steps[index] == factor ? 1 : steps[index] / factor;
  }
  return factor;
}

void require_packed(bool is_well_formed) {
  if (!is_well_formed) [[unlikely]] {
    throw StoreError("the store holds samples that cannot be read");
  }
}

}  // namespace

inline void BitWriter::write_bits(std::uint64_t bits, int count) {
  waiting_ |= bits << waiting_count_;
  waiting_count_ += count;
  if (waiting_count_ >= 64) {
    bytes_.append(std::bit_cast<std::array<char, 8>>(waiting_).data(), 8);
    waiting_count_ -= 64;
    waiting_ = bits >> (count - waiting_count_);
  }
}

inline void BitWriter::write_code(std::uint64_t value, int order) {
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
  steps_.resize(values.size() - 1);
  std::ranges::transform(values.subspan(1), values, steps_.begin(), std::minus{});
  const std::int64_t factor = take_common_factor(steps_);
  write_code(static_cast<std::uint64_t>(factor), 0);
  if (factor == 0) {
    return;
  }
  // About how many bits the steps take, and their changes.
  std::array<std::size_t, 2> widths{};
  for (std::size_t index = 1; index < steps_.size(); ++index) {
    widths[0] += std::bit_width(zigzag(steps_[index]));
    widths[1] += std::bit_width(zigzag(steps_[index] - steps_[index - 1]));
  }
  const bool is_counter = widths[1] < widths[0];
  if (is_counter) {
    std::adjacent_difference(steps_.begin(), steps_.end(), steps_.begin());
  }
  const std::span differences = std::span{steps_}.subspan(1);
  const std::size_t width = widths[is_counter ? 1 : 0];
  const std::size_t order = width / values.size();
  const std::ptrdiff_t not_zero = std::ssize(differences) - std::ranges::count(differences, 0);
  const bool is_sparse = (not_zero + 2) * kBitsInCount < std::ssize(values);
  write_bits(is_counter ? 1 : 0, 1);
  write_code(width == 0 ? 0 : (is_sparse ? kSparse : order + 1), 1);
  write_number(steps_.front());
  if (width == 0) {
    return;
  }
  std::uint64_t zeros = 0;
  for (const std::int64_t difference : differences) {
    if (!is_sparse) {
      write_code(zigzag(difference), static_cast<int>(order));
    } else if (difference == 0) {
      ++zeros;
    } else {
      write_code(std::exchange(zeros, 0), kOrderOfNumbers);
      write_number(difference);
    }
  }
  if (is_sparse) {
    write_code(zeros, kOrderOfNumbers);
  }
}

std::string BitWriter::finish() && {
  bytes_.append(std::bit_cast<std::array<char, 8>>(waiting_).data(),
                static_cast<std::size_t>(waiting_count_ + 7) / 8);
  return std::move(bytes_);
}

inline std::uint64_t BitReader::peek() const {
  std::uint64_t bits = 0;
  const std::size_t first = position_ / 8;
  if (first + sizeof bits <= bytes_.size()) [[likely]] {
    std::memcpy(&bits, &bytes_[first], sizeof bits);
  } else if (first < bytes_.size()) {
    std::memcpy(&bits, &bytes_[first], bytes_.size() - first);
  }
  return bits >> (position_ % 8);
}

inline std::uint64_t BitReader::read_bits(int count) {
  const std::uint64_t bits = peek() & ((std::uint64_t{1} << count) - 1);
  position_ += static_cast<std::size_t>(count);
  require_packed(position_ <= 8 * bytes_.size());
  return bits;
}

inline std::uint64_t BitReader::read_code(int order) {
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
  require_packed(code <= kSparse);
  // Unsigned, so that damaged bytes wrap around where they would overflow.
  auto step = static_cast<std::uint64_t>(read_number());
  std::uint64_t zeros = code == 0 ? values.size() : 0;
  if (code == kSparse) {
    zeros = read_code(kOrderOfNumbers);
  }
  const auto next_difference = [&]() -> std::uint64_t {
    if (zeros > 0) {
      --zeros;
      return 0;
    }
    if (code != kSparse) {
      return unzigzag(read_code(static_cast<int>(code) - 1));
    }
    const std::uint64_t difference = unzigzag(read_code(kOrderOfNumbers));
    zeros = read_code(kOrderOfNumbers);
    return difference;
  };
  for (std::size_t index = 1; index < values.size(); ++index) {
    if (index > 1) {
      step = (is_counter ? step : 0) + next_difference();
    }
    values[index] =
        static_cast<std::int64_t>(static_cast<std::uint64_t>(values[index - 1]) + step * factor);
  }
}

}  // namespace fleetpulse::state
