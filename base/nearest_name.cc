#include "base/nearest_name.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <numeric>
#include <vector>

namespace fleetpulse {
namespace {

/// Keeps the quadratic comparison cheap whatever the input.
constexpr std::size_t kMaxComparedLength = 128;
constexpr std::size_t kMinPartLength = 3;

std::string folded(std::string_view name) {
  return absl::AsciiStrToLower(std::string{name.substr(0, kMaxComparedLength)});
}

/// Insertions, deletions, substitutions and swaps of neighbours that turn one text into the other.
std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= left.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= right.size(); ++j) {
      const std::size_t substitution = left[i - 1] == right[j - 1] ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + substitution});
      if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

bool is_close(std::string_view left, std::string_view right, std::size_t distance) {
  if (left.size() > right.size()) {
    std::swap(left, right);
  }
  const bool is_part =
      left.size() >= kMinPartLength && (right.starts_with(left) || right.ends_with(left));
  return is_part || distance <= (right.size() + 1) / 3;
}

}  // namespace

std::optional<std::string> nearest_name(std::string_view name,
                                        std::span<const std::string_view> known) {
  const std::string given = folded(name);
  std::optional<std::string> nearest;
  std::size_t least_distance = 0;
  for (const std::string_view each : known) {
    const std::string candidate = folded(each);
    const std::size_t distance = edit_distance(given, candidate);
    if (is_close(given, candidate, distance) && (!nearest || distance < least_distance)) {
      nearest = each;
      least_distance = distance;
    }
  }
  return nearest;
}

}  // namespace fleetpulse
