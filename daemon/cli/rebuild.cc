#include <fmt/core.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/console.h"
#include "daemon/cli/sources.h"
#include "daemon/query/sealed.h"
#include "daemon/render/json.h"
#include "daemon/render/text.h"

namespace fleetpulse::cli {

ExitStatus rebuild(const Arguments& arguments, const Config& config) {
  LocalStore local(config, state::Store::Access::kReadWrite);
  local.pipeline.rebuild();
  const auto snapshot = local.pipeline.publish();
  const auto clusters = std::ssize(snapshot->clusters);
  const std::int64_t sealed = query::sealed_jobs(*snapshot);
  if (arguments.json) {
    print(render::object_json({{"clusters", clusters}, {"sealed_jobs", sealed}}));
    return ExitStatus::kDone;
  }
  print(fmt::format("Rebuilt the figures of {}.\n", render::count_of(clusters, "cluster")));
  if (sealed > 0) {
    print(fmt::format(
        "Kept what retention has sealed of {}: those attempts and stalls stay as they were read.\n",
        render::count_of(sealed, "job")));
  }
  return ExitStatus::kDone;
}

}  // namespace fleetpulse::cli
