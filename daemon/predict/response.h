#pragma once

// TRANSITION: for cli/backtest.cc, until it calls answers::backtest_line and backtest_row itself.

#include "answers/prediction/model_quality.h"
#include "answers/prediction/throughput_lookup.h"

namespace fleetpulse::predict {

inline std::string describe(const throughput::Backtest& backtest,
                            const std::optional<runtime::Scorecard>& runtimes,
                            const std::optional<inference::Scorecard>& latencies) {
  const std::string line = answers::backtest_line({backtest, runtimes, latencies});
  return line.substr(0, line.size() - 1);
}

inline std::string describe(const throughput::Sample& attempt,
                            const throughput::Evaluation& evaluation,
                            const std::optional<runtime::Forecast>& from_similar_jobs) {
  const std::string line = answers::backtest_row(attempt, evaluation, from_similar_jobs);
  return line.substr(0, line.size() - 1);
}

}  // namespace fleetpulse::predict
