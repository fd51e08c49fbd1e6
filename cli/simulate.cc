#include "base/time_parser.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/simulated_fleet.h"
#include "connectors/formats/native/encoder.h"
#include "events/limits.h"

namespace fleetpulse::cli {

ExitStatus simulate(const Arguments& arguments, const Config& config) {
  simulator::Options options;
  if (!arguments.start.empty()) {
    const std::optional<Time> start = parse_time(arguments.start, config.site.time_zone);
    if (!start || *start < kEarliestTime) {
      throw UsageError("--start: '" + arguments.start + "' is not a time such as 2026-03-01");
    }
    options.start = *start;
  }
  const double interval_s = arguments.sample_interval_s.value_or(0);
  if (const bool is_in_range = interval_s >= 5 && interval_s <= 300;
      arguments.sample_interval_s && !is_in_range) {
    throw UsageError("--sample-interval must be from 5 to 300 seconds");
  }
  options.sample_interval = from_seconds(interval_s);
  const Time end = options.start + simulated_span(arguments, 1);
  std::string line;
  simulated_fleet(arguments, options).run_until(end, [&](const Event& event) {
    line.clear();
    formats::append_json(event, line);
    line += '\n';
    print(line);
  });
  return ExitStatus::kDone;
}

}  // namespace fleetpulse::cli
