#include <fmt/core.h>

#include "answers/input/sealed.h"
#include "answers/text.h"
#include "base/json/writer.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/sources.h"

namespace fleetpulse::cli {

ExitStatus rebuild(const Arguments& arguments, const Config& config) {
  LocalStore local(config, state::Store::Access::kReadWrite);
  configure_logging(LogFormat::kAuto, LogLevel::kInfo);  // For its progress.
  local.pipeline.rebuild();
  const auto snapshot = local.pipeline.publish();
  const auto clusters = std::ssize(snapshot->clusters);
  const std::int64_t sealed = answers::sealed_jobs(*snapshot);
  if (arguments.json) {
    print(json::flat_line({{"clusters", clusters}, {"sealed_jobs", sealed}}));
    return ExitStatus::kDone;
  }
  print(fmt::format("Rebuilt the figures of {}.\n", answers::count_of(clusters, "cluster")));
  if (sealed > 0) {
    print(fmt::format(
        "Kept what retention has sealed of {}: those attempts and stalls stay as they were read.\n",
        answers::count_of(sealed, "job")));
  }
  return ExitStatus::kDone;
}

}  // namespace fleetpulse::cli
