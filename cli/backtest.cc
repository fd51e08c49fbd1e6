#include "models/throughput/backtest.h"

#include <limits>
#include <map>
#include <set>

#include "answers/pools/pools.h"
#include "answers/prediction/model_quality.h"
#include "answers/prediction/model_tables.h"
#include "answers/prediction/runtimes.h"
#include "answers/prediction/samples.h"
#include "answers/prediction/throughput_lookup.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"
#include "models/inference/evaluation.h"

namespace fleetpulse::cli {
namespace {

using throughput::Sample;

constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();

/// Prints one row for each job, from its first attempt.
void print_rows(std::span<const Sample> attempts, std::span<const runtime::Attempt> runtime_rows,
                const HardwareCatalog& catalog) {
  std::map<std::pair<std::string_view, std::string_view>, std::optional<runtime::Forecast>>
      runtimes;
  runtime::Predictor::replay(runtime_rows, [&](std::size_t index, const auto& forecast) {
    runtimes.try_emplace({runtime_rows[index].cluster, runtime_rows[index].job}, forecast);
  });
  std::set<std::pair<std::string_view, std::string_view>> printed;
  throughput::replay(attempts, catalog, [&](const Sample& attempt, const auto& review) {
    if (printed.emplace(attempt.cluster, attempt.job).second) {
      print(answers::backtest_row(attempt, review, runtimes[{attempt.cluster, attempt.job}]));
    }
  });
}

}  // namespace

ExitStatus backtest(const Arguments& arguments, const Config& config) {
  Tally tally;
  const auto snapshot = snapshot_of_files(arguments, config, tally);
  const std::vector<Sample> attempts = answers::all_attempts(*snapshot);
  const std::vector<runtime::Attempt> runtime_rows = answers::newest_attempts(*snapshot, kAll);
  if (arguments.rows) {
    print_rows(attempts, runtime_rows, config.site.hardware);
  } else {
    const std::string json = answers::backtest_line(
        {throughput::backtest(attempts, config.site.hardware),
         runtime::summarize(runtime::Predictor::replay(runtime_rows).outcomes()),
         inference::backtest(
             answers::newest_inference_samples(*snapshot, inference::kMaxTrainingRows),
             config.site.hardware),
         answers::backtest_waits(*snapshot)});
    if (arguments.csv) {
      print(answers::table_csv(json, {}, arguments.table));
    } else {
      print(arguments.json ? json : answers::backtest_tables(json));
    }
  }
  return tally.status();
}

}  // namespace fleetpulse::cli
