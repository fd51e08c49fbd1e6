#include <fmt/core.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/console.h"
#include "daemon/cli/sources.h"
#include "daemon/render/json.h"
#include "daemon/render/text.h"

namespace fleetpulse::cli {

ExitStatus rebuild(const Arguments& arguments, const Config& config) {
  LocalStore local(config, state::Store::Access::kReadWrite);
  local.pipeline.rebuild();
  const auto clusters = std::ssize(local.pipeline.publish()->clusters);
  print(arguments.json
            ? render::object_json({{"clusters", clusters}})
            : fmt::format("Rebuilt the figures of {}.\n", render::count_of(clusters, "cluster")));
  return ExitStatus::kDone;
}

}  // namespace fleetpulse::cli
