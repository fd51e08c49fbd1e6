#include "models/learning/boosted_trees.h"

#include <fmt/format.h>
#include <xgboost/c_api.h>

#include <array>
#include <limits>
#include <stdexcept>
#include <utility>

#include "models/learning/cancellation.h"
#include "models/learning/tree_walker.h"

namespace fleetpulse::learning {
namespace {

constexpr auto kParameters = std::to_array<std::pair<const char*, const char*>>({
    {"tree_method", "hist"},
    {"max_bin", "64"},
    {"min_child_weight", "5"},
    {"eta", "0.1"},
    {"base_score", "0"},
});

void check(int status) {
  if (status != 0) {
    const std::string_view error = XGBGetLastError();
    // The lines after the first are a stack trace.
    throw std::runtime_error(fmt::format("XGBoost: {}", error.substr(0, error.find('\n'))));
  }
}

std::shared_ptr<void> make_booster(std::span<const DMatrixHandle> data) {
  BoosterHandle handle = nullptr;
  check(XGBoosterCreate(data.data(), data.size(), &handle));
  std::shared_ptr<void> booster{handle, XGBoosterFree};
  check(XGBoosterSetParam(handle, "nthread", "1"));
  return booster;
}

}  // namespace

struct BoostedTrees::Model {
  std::string bytes;
  TreeWalker walk;
};

BoostedTrees BoostedTrees::train(const Table& inputs, std::span<const float> targets, int rounds,
                                 const std::stop_token& stop) {
  if (rounds == 0 || targets.empty()) {
    return {};
  }
  DMatrixHandle data = nullptr;
  check(XGDMatrixCreateFromMat_omp(inputs.values.data(), inputs.rows(), inputs.width,
                                   std::numeric_limits<float>::quiet_NaN(), &data, 1));
  const std::shared_ptr<void> data_owner{data, XGDMatrixFree};
  check(XGDMatrixSetFloatInfo(data, "label", targets.data(), targets.size()));
  const std::shared_ptr<void> booster = make_booster({&data, 1});
  for (const auto& [name, value] : kParameters) {
    check(XGBoosterSetParam(booster.get(), name, value));
  }
  check(XGBoosterSetParam(booster.get(), "max_depth", std::to_string(kMaxTreeDepth).c_str()));
  for (int round = 0; round < rounds; ++round) {
    throw_if_stopped(stop);
    check(XGBoosterUpdateOneIter(booster.get(), round, data));
  }
  bst_ulong size = 0;
  const char* bytes = nullptr;
  check(XGBoosterSaveModelToBuffer(booster.get(), R"({"format": "ubj"})", &size, &bytes));
  return deserialize({bytes, size});
}

std::string BoostedTrees::serialize() const {
  return model_ ? model_->bytes : std::string{};
}

BoostedTrees BoostedTrees::deserialize(std::string_view bytes) {
  BoostedTrees trees;
  if (!bytes.empty()) {
    const std::shared_ptr<void> booster = make_booster({});
    check(XGBoosterLoadModelFromBuffer(booster.get(), bytes.data(), bytes.size()));
    check(XGBoosterBoostedRounds(booster.get(), &trees.rounds_));
    trees.model_ =
        std::make_shared<const Model>(Model{std::string{bytes}, make_tree_walker(bytes)});
  }
  return trees;
}

std::vector<float> BoostedTrees::predict(const Table& inputs, int rounds) const {
  return model_ && inputs.rows() > 0 ? model_->walk(inputs, rounds)
                                     : std::vector<float>(inputs.rows());
}

}  // namespace fleetpulse::learning
