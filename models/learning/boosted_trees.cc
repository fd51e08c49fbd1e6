#include "models/learning/boosted_trees.h"

#include <fmt/format.h>
#include <xgboost/c_api.h>

#include <array>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <utility>

#include "models/learning/cancellation.h"

namespace fleetpulse::learning {
namespace {

constexpr auto kParameters = std::to_array<std::pair<const char*, const char*>>({
    {"tree_method", "hist"},
    {"max_bin", "64"},
    {"max_depth", "5"},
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

BoostedTrees BoostedTrees::train(const Table& inputs, std::span<const float> targets, int rounds,
                                 const std::stop_token& stop) {
  BoostedTrees trees;
  if (rounds == 0 || targets.empty()) {
    return trees;
  }
  DMatrixHandle data = nullptr;
  check(XGDMatrixCreateFromMat_omp(inputs.values.data(), inputs.rows(), inputs.width,
                                   std::numeric_limits<float>::quiet_NaN(), &data, 1));
  const std::shared_ptr<void> data_owner{data, XGDMatrixFree};
  check(XGDMatrixSetFloatInfo(data, "label", targets.data(), targets.size()));
  trees.booster_ = make_booster({&data, 1});
  for (const auto& [name, value] : kParameters) {
    check(XGBoosterSetParam(trees.booster_.get(), name, value));
  }
  for (; trees.rounds_ < rounds; ++trees.rounds_) {
    throw_if_stopped(stop);
    check(XGBoosterUpdateOneIter(trees.booster_.get(), trees.rounds_, data));
  }
  // A reloaded booster holds no training caches, and predicts just as a saved one will.
  return deserialize(trees.serialize());
}

std::string BoostedTrees::serialize() const {
  if (!booster_) {
    return {};
  }
  bst_ulong size = 0;
  const char* bytes = nullptr;
  check(XGBoosterSaveModelToBuffer(booster_.get(), R"({"format": "ubj"})", &size, &bytes));
  return {bytes, size};
}

BoostedTrees BoostedTrees::deserialize(std::string_view bytes) {
  BoostedTrees trees;
  if (!bytes.empty()) {
    trees.booster_ = make_booster({});
    check(XGBoosterLoadModelFromBuffer(trees.booster_.get(), bytes.data(), bytes.size()));
    check(XGBoosterBoostedRounds(trees.booster_.get(), &trees.rounds_));
  }
  return trees;
}

std::vector<float> BoostedTrees::predict(const Table& inputs, int rounds) const {
  if (!booster_ || rounds == 0 || inputs.rows() == 0) {
    return std::vector<float>(inputs.rows());
  }
  const std::string array = fmt::format(
      R"({{"data": [{}, true], "shape": [{}, {}], "typestr": "<f4", "version": 3}})",
      reinterpret_cast<std::uintptr_t>(inputs.values.data()), inputs.rows(), inputs.width);
  const std::string options =
      fmt::format(R"({{"type": 0, "training": false, "iteration_begin": 0, "iteration_end": {}, )"
                  R"("strict_shape": false, "cache_id": 0, "missing": NaN}})",
                  rounds);
  const bst_ulong* shape = nullptr;
  bst_ulong dimensions = 0;
  const float* results = nullptr;  // XGBoost keeps these for each thread.
  check(XGBoosterPredictFromDense(booster_.get(), array.c_str(), options.c_str(), nullptr, &shape,
                                  &dimensions, &results));
  return {results, results + inputs.rows()};
}

}  // namespace fleetpulse::learning
