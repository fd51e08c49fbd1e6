#pragma once

// The tree of meters: a parent's readings include its children's.

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fleetpulse::power {

/// Each board's parent. It has no loop.
class Hierarchy {
 public:
  /// More levels than any site has. It bounds the work that events naming parents can cause.
  static constexpr std::size_t kMaxDepth = 16;

  struct Link {
    std::string parent;  ///< Empty where it is stated that there is none.
    bool is_inferred = false;
  };

  /// A board keeps the first link that it is given. Returns false for a link that would close a
  /// loop or be too deep.
  bool add(const std::string& board, Link link);

  /// Null if nothing is known of the board's parent.
  const Link* find(std::string_view board) const;

  /// Nearest first.
  std::vector<std::string_view> ancestors(std::string_view board) const;

  /// `board`, and then its ancestors.
  std::vector<std::string_view> path_to_root(std::string_view board) const {
    std::vector path = ancestors(board);
    path.insert(path.begin(), board);
    return path;
  }

  /// For each of `boards`, the position among them of its nearest ancestor.
  std::vector<std::optional<std::size_t>> nest(std::span<const std::string_view> boards) const;

 private:
  std::map<std::string, Link, std::less<>> links_;
};

}  // namespace fleetpulse::power
