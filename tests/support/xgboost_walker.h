#pragma once

#include <fmt/core.h>
#include <xgboost/c_api.h>

#include <cstdint>
#include <memory>
#include <stdexcept>

#include "models/learning/tree_walker.h"

namespace fleetpulse::learning {

/// XGBoost's own prediction, by its fastest call: what `make_tree_walker` must agree with.
inline TreeWalker make_xgboost_walker(std::string_view model) {
  static constexpr auto kCheck = [](int status) {
    if (status != 0) {
      throw std::runtime_error(XGBGetLastError());
    }
  };
  BoosterHandle handle = nullptr;
  kCheck(XGBoosterCreate(nullptr, 0, &handle));
  const std::shared_ptr<void> booster{handle, XGBoosterFree};
  kCheck(XGBoosterSetParam(handle, "nthread", "1"));
  kCheck(XGBoosterLoadModelFromBuffer(handle, model.data(), model.size()));
  return [booster](const Table& inputs, int rounds) {
    if (rounds == 0) {  // To XGBoost that means all.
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
    kCheck(XGBoosterPredictFromDense(booster.get(), array.c_str(), options.c_str(), nullptr, &shape,
                                     &dimensions, &results));
    return std::vector<float>(results, results + inputs.rows());
  };
}

}  // namespace fleetpulse::learning
