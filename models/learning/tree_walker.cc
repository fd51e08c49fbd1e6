#include "models/learning/tree_walker.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <span>
#include <stdexcept>

namespace fleetpulse::learning {
namespace {

using nlohmann::json;

constexpr std::size_t kSplits = (1 << kMaxTreeDepth) - 1;

struct Split {
  float threshold = 0;
  std::uint32_t column = 0;
  bool missing_goes_left = false;
};

/// A tree that is padded to the full depth, so that every row takes the same steps and none needs
/// a branch. The children of node n are 2n + 1 and 2n + 2.
class PaddedTree {
 public:
  explicit PaddedTree(const json& tree) { copy(tree, 0, 0); }

  std::size_t width() const { return std::ranges::max(splits_, {}, &Split::column).column + 1; }

  /// The rows move in step, so that the processor can work on several at once. `nodes` is scratch.
  void add_to(std::span<float> sums, const Table& inputs, std::span<std::size_t> nodes) const {
    std::ranges::fill(nodes, 0);
    for (int depth = 0; depth < kMaxTreeDepth; ++depth) {
      for (std::size_t row = 0; row < nodes.size(); ++row) {
        const Split& split = splits_[nodes[row]];
        const float value = inputs.values[row * inputs.width + split.column];
        const int is_less = static_cast<int>(value < split.threshold);
        const int is_missing = static_cast<int>(std::isnan(value));
        nodes[row] = 2 * nodes[row] + 2 -
                     (is_less | (is_missing & static_cast<int>(split.missing_goes_left)));
      }
    }
    for (std::size_t row = 0; row < nodes.size(); ++row) {
      sums[row] += leaves_[nodes[row] - kSplits];
    }
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): no deeper than the tree
  void copy(const json& tree, std::size_t from, std::size_t to) {
    const auto field = [&](const char* name) -> const json& { return tree.at(name).at(from); };
    const bool is_leaf = field("left_children") < 0;
    if (to >= kSplits) {
      if (!is_leaf) {
        throw std::runtime_error("a tree is too deep");
      }
      leaves_[to - kSplits] = field("split_conditions");
      return;
    }
    if (!is_leaf) {
      const json& goes_left = field("default_left");
      splits_[to] = {field("split_conditions"), field("split_indices"),
                     goes_left.is_boolean() ? goes_left.get<bool>() : goes_left != 0};
    }
    copy(tree, is_leaf ? from : field("left_children").get<std::size_t>(), 2 * to + 1);
    copy(tree, is_leaf ? from : field("right_children").get<std::size_t>(), 2 * to + 2);
  }

  std::array<Split, kSplits> splits_{};
  std::array<float, kSplits + 1> leaves_{};
};

}  // namespace

TreeWalker make_tree_walker(std::string_view model) {
  std::vector<PaddedTree> trees;
  std::size_t width = 0;
  try {
    const json parsed = json::from_ubjson(model);
    for (const json& tree : parsed.at("/learner/gradient_booster/model/trees"_json_pointer)) {
      width = std::max(width, trees.emplace_back(tree).width());
    }
  } catch (const json::exception& error) {
    throw std::runtime_error(error.what());
  }
  return [trees = std::move(trees), width](const Table& inputs, int rounds) {
    if (inputs.width < width) {
      throw std::runtime_error("the trees were trained on wider rows");
    }
    std::vector<float> sums(inputs.rows());
    std::vector<std::size_t> nodes(sums.size());
    for (const PaddedTree& tree :
         std::span{trees}.first(std::min<std::size_t>(rounds, trees.size()))) {
      tree.add_to(sums, inputs, nodes);
    }
    return sums;
  };
}

}  // namespace fleetpulse::learning
