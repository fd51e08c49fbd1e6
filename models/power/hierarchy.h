#pragma once

// Which meters' readings include which others'.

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

  /// The first link of a board stands. Returns false for one that would close a loop or be too
  /// deep.
  bool add(const std::string& board, Link link);

  /// Null if nothing is known of the board's parent.
  const Link* find(std::string_view board) const;

  /// The board's parent, that one's, and so on.
  std::vector<std::string_view> ancestors(std::string_view board) const;

  /// For each of `boards`, the position among them of its nearest ancestor.
  std::vector<std::optional<std::size_t>> nest(std::span<const std::string_view> boards) const;

 private:
  std::map<std::string, Link, std::less<>> links_;
};

}  // namespace fleetpulse::power
