#include "models/power/hierarchy.h"

#include <algorithm>
#include <utility>

namespace fleetpulse::power {

bool Hierarchy::add(const std::string& board, Link link) {
  const std::vector above = ancestors(link.parent);
  if (link.parent == board || above.size() == kMaxDepth || std::ranges::count(above, board) > 0) {
    return false;
  }
  links_.emplace(board, std::move(link));
  return true;
}

const Hierarchy::Link* Hierarchy::find(std::string_view board) const {
  const auto found = links_.find(board);
  return found == links_.end() ? nullptr : &found->second;
}

std::vector<std::string_view> Hierarchy::ancestors(std::string_view board) const {
  std::vector<std::string_view> above;
  for (const Link* link = find(board);
       link != nullptr && !link->parent.empty() && above.size() < kMaxDepth;
       link = find(link->parent)) {
    above.emplace_back(link->parent);
  }
  return above;
}

std::vector<std::optional<std::size_t>> Hierarchy::nest(
    std::span<const std::string_view> boards) const {
  std::vector<std::optional<std::size_t>> parents(boards.size());
  if (links_.empty()) {
    return parents;
  }
  std::map<std::string_view, std::size_t> positions;
  for (std::size_t index = 0; index < boards.size(); ++index) {
    positions.emplace(boards[index], index);
  }
  for (std::size_t index = 0; index < boards.size(); ++index) {
    const std::vector above = ancestors(boards[index]);
    const auto nearest = std::ranges::find_if(
        above, [&](std::string_view name) { return positions.contains(name); });
    if (nearest != above.end() && above.size() < kMaxDepth) {
      parents[index] = positions[*nearest];
    }
  }
  return parents;
}

}  // namespace fleetpulse::power
