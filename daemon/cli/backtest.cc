#include "models/throughput/backtest.h"

#include <set>

#include "daemon/cli/commands.h"
#include "daemon/cli/console.h"
#include "daemon/cli/input.h"
#include "daemon/predict/response.h"
#include "daemon/query/samples.h"
#include "daemon/render/model_tables.h"

namespace fleetpulse::cli {
namespace {

using throughput::Sample;

std::vector<Sample> read_attempts(const Arguments& arguments, const Config& config, Tally& tally) {
  state::Store in_memory;
  pipeline::Pipeline pipeline(in_memory, config.site);
  ingest_files(InputFiles(arguments.files), decode_options(arguments, config), pipeline, tally);
  return query::all_attempts(*pipeline.publish());
}

/// A job's row is that of its first attempt.
void print_rows(std::span<const Sample> attempts, const HardwareCatalog& catalog) {
  std::set<std::pair<std::string_view, std::string_view>> printed;
  throughput::replay(attempts, catalog, [&](const Sample& attempt, const auto& review) {
    if (printed.emplace(attempt.cluster, attempt.job).second) {
      print(predict::describe(attempt, review) + '\n');
    }
  });
}

}  // namespace

ExitStatus backtest(const Arguments& arguments, const Config& config) {
  Tally tally;
  const std::vector<Sample> attempts = read_attempts(arguments, config, tally);
  if (arguments.rows) {
    print_rows(attempts, config.site.hardware);
  } else {
    const std::string json =
        predict::describe(throughput::backtest(attempts, config.site.hardware));
    print(arguments.json ? json + '\n' : render::backtest_tables(json));
  }
  return tally.status();
}

}  // namespace fleetpulse::cli
