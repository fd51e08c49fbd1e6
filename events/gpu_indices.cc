#include "events/gpu_indices.h"

#include <bit>
#include <charconv>

#include "base/text.h"

namespace fleetpulse {
namespace {

std::optional<unsigned> parse_index(std::string_view text) {
  unsigned index = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), index);
  const bool is_index = error == std::errc{} && end == text.end() && index <= kMaxGpuIndex;
  return is_index ? std::optional{index} : std::nullopt;
}

/// Reads `0-3,6`. Returns 0 if the text is malformed.
GpuMask parse_mask(std::string_view text) {
  GpuMask mask = 0;
  while (!text.empty()) {
    const std::string_view range = trim(take_until(text, ','));
    const std::size_t dash = range.find('-');
    const auto first = parse_index(range.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : parse_index(range.substr(dash + 1));
    if (!first || last < first) {
      return 0;
    }
    mask |= (~GpuMask{0} << *first) & (~GpuMask{0} >> (kMaxGpuIndex - *last));
  }
  return mask;
}

void append_mask(GpuMask mask, std::string& text) {
  for (const char* separator = ""; mask != 0; separator = ",") {
    const int first = std::countr_zero(mask);
    const int last = first + std::countr_one(mask >> first) - 1;
    text += separator + std::to_string(first) + (last > first ? "-" + std::to_string(last) : "");
    mask &= ~GpuMask{1} << last;
  }
}

}  // namespace

std::optional<GpuIndices> parse_gpu_indices(std::string_view text) {
  GpuIndices indices;
  while (!text.empty()) {
    const std::string_view group = take_until(text, ';');
    const std::size_t colon = group.rfind(':');
    const bool names_node = colon != std::string_view::npos;
    const std::string_view node = names_node ? trim(group.substr(0, colon)) : "";
    const GpuMask mask = parse_mask(names_node ? group.substr(colon + 1) : group);
    if (mask == 0 || node.find_first_of("[], ") != std::string_view::npos) {
      return std::nullopt;
    }
    indices[std::string{node}] |= mask;
  }
  return indices;
}

std::string format_gpu_indices(const GpuIndices& indices) {
  std::string text;
  for (const auto& [node, mask] : indices) {
    if (mask != 0) {
      text.append(text.empty() ? "" : ";").append(node).append(node.empty() ? "" : ":");
      append_mask(mask, text);
    }
  }
  return text;
}

GpuMask mask_of_gpu(std::string_view gpu) {
  const std::optional<unsigned> index = parse_index(gpu);
  return index ? GpuMask{1} << *index : 0;
}

}  // namespace fleetpulse
