#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace fleetpulse::learning {

/// Rows of equal width, one after another. NaN is a missing value.
struct Table {
  std::size_t width = 0;
  std::vector<float> values;

  std::size_t rows() const { return width == 0 ? 0 : values.size() / width; }
};

inline constexpr int kMaxTreeDepth = 5;

/// XGBoost regression trees that start from zero, for correcting another model. Immutable: copies
/// share the trees, and any number of threads may predict. Failures throw std::runtime_error.
class BoostedTrees {
 public:
  /// No trees: predicts zero.
  BoostedTrees() = default;

  /// Deterministic, and on the calling thread alone. Throws Cancelled on a stop request.
  static BoostedTrees train(const Table& inputs, std::span<const float> targets, int rounds,
                            const std::stop_token& stop);

  /// XGBoost's UBJSON form, which later releases also read; empty for no trees.
  std::string serialize() const;
  static BoostedTrees deserialize(std::string_view bytes);

  int rounds() const { return rounds_; }

  /// One value for each row, from the first `rounds` trees.
  std::vector<float> predict(const Table& inputs, int rounds) const;
  std::vector<float> predict(const Table& inputs) const { return predict(inputs, rounds_); }

 private:
  struct Model;
  std::shared_ptr<const Model> model_;
  int rounds_ = 0;
};

}  // namespace fleetpulse::learning
