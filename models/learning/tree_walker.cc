#include "models/learning/tree_walker.h"

#include <algorithm>
#include <array>
#include <bit>
#include <compare>
#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <span>
#include <stdexcept>

namespace fleetpulse::learning {
namespace {

using nlohmann::json;

constexpr std::size_t kSplits = (1 << kMaxTreeDepth) - 1;

/// Rows are taken in blocks, with one byte for each row in a vector register.
constexpr std::size_t kLanes = 16;
using Lanes [[gnu::vector_size(kLanes)]] = std::uint8_t;
using BlockColumn = std::array<float, kLanes>;

struct Split {
  float threshold = 0;
  std::uint32_t column = 0;
  bool missing_goes_left = false;

  std::partial_ordering operator<=>(const Split&) const = default;

  /// All bits are set for the rows that go right. NaN fails either comparison.
  Lanes goes_right(const BlockColumn& values) const {
    std::array<std::uint8_t, kLanes> mask;
    if (missing_goes_left) {
      for (std::size_t row = 0; row < kLanes; ++row) {
        mask[row] = values[row] >= threshold ? 0xff : 0;
      }
    } else {
      for (std::size_t row = 0; row < kLanes; ++row) {
        mask[row] = values[row] < threshold ? 0 : 0xff;
      }
    }
    return std::bit_cast<Lanes>(mask);
  }
};

/// Numbers the distinct splits. Trees repeat them often, and each is tested once for a block.
using SplitNumbers = std::map<Split, std::uint32_t>;

/// A tree that is padded to the full depth, so that every row takes the same steps and none needs
/// a branch. The children of node n are 2n + 1 and 2n + 2.
class PaddedTree {
 public:
  PaddedTree(const json& tree, SplitNumbers& numbers) { copy(tree, 0, 0, numbers); }

  void add_to(BlockColumn& sums, std::span<const Lanes> goes_right) const {
    const auto reached = std::bit_cast<std::array<std::uint8_t, kLanes>>(leaf_under<0>(goes_right));
#pragma GCC unroll 16
    for (std::size_t row = 0; row < kLanes; ++row) {
      sums[row] += leaves_[reached[row]];
    }
  }

 private:
  /// The leaf that each row would reach from `Node`. Leaves on the right have higher numbers.
  template <std::size_t Node>
  Lanes leaf_under(std::span<const Lanes> goes_right) const {
    if constexpr (Node >= kSplits) {
      return Lanes{} + static_cast<std::uint8_t>(Node - kSplits);
    } else {
      const Lanes left = leaf_under<2 * Node + 1>(goes_right);
      const Lanes right = leaf_under<2 * Node + 2>(goes_right) & goes_right[splits_[Node]];
      return left > right ? left : right;
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): no deeper than the tree
  void copy(const json& tree, std::size_t from, std::size_t to, SplitNumbers& numbers) {
    const auto field = [&](const char* name) -> const json& { return tree.at(name).at(from); };
    const bool is_leaf = field("left_children") < 0;
    if (to >= kSplits) {
      if (!is_leaf) {
        throw std::runtime_error("a tree is too deep");
      }
      leaves_[to - kSplits] = field("split_conditions");
      return;
    }
    Split split;
    if (!is_leaf) {
      const json& goes_left = field("default_left");
      split = {field("split_conditions"), field("split_indices"),
               goes_left.is_boolean() ? goes_left.get<bool>() : goes_left != 0};
    }
    splits_[to] = numbers.try_emplace(split, numbers.size()).first->second;
    copy(tree, is_leaf ? from : field("left_children").get<std::size_t>(), 2 * to + 1, numbers);
    copy(tree, is_leaf ? from : field("right_children").get<std::size_t>(), 2 * to + 2, numbers);
  }

  std::array<std::uint32_t, kSplits> splits_{};
  std::array<float, kSplits + 1> leaves_{};
};

class Forest {
 public:
  explicit Forest(const json& trees) {
    SplitNumbers numbers;
    for (const json& tree : trees) {
      trees_.emplace_back(tree, numbers);
    }
    splits_.resize(numbers.size());
    for (const auto& [split, number] : numbers) {
      splits_[number] = split;
      width_ = std::max<std::size_t>(width_, split.column + 1);
    }
  }

  std::vector<float> operator()(const Table& inputs, int rounds) const {
    if (inputs.width < width_) {
      throw std::runtime_error("the trees were trained on wider rows");
    }
    const auto trees = std::span{trees_}.first(std::min<std::size_t>(rounds, trees_.size()));
    std::vector<float> sums(inputs.rows());
    std::vector<BlockColumn> columns(width_);
    std::vector<Lanes> goes_right(splits_.size());
    for (std::size_t first = 0; first < sums.size(); first += kLanes) {
      const std::size_t rows = std::min(kLanes, sums.size() - first);
      for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t column = 0; column < width_; ++column) {
          columns[column][row] = inputs.values[(first + row) * inputs.width + column];
        }
      }
      std::ranges::transform(splits_, goes_right.begin(), [&](const Split& split) {
        return split.goes_right(columns[split.column]);
      });
      BlockColumn block{};
      for (const PaddedTree& tree : trees) {
        tree.add_to(block, goes_right);
      }
      std::copy_n(block.begin(), rows, &sums[first]);
    }
    return sums;
  }

 private:
  std::vector<PaddedTree> trees_;
  std::vector<Split> splits_;
  std::size_t width_ = 0;
};

}  // namespace

TreeWalker make_tree_walker(std::string_view model) {
  try {
    const json parsed = json::from_ubjson(model);
    return Forest{parsed.at("/learner/gradient_booster/model/trees"_json_pointer)};
  } catch (const json::exception& error) {
    throw std::runtime_error(error.what());
  }
}

}  // namespace fleetpulse::learning
