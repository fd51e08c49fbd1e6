#include "daemon/cli/commands.h"
#include "daemon/service/daemon.h"
#include "daemon/service/log.h"
#include "daemon/service/process.h"

namespace fleetpulse::cli {

ExitStatus run(const Arguments& /*arguments*/, const Config& config) {
  service::prepare_to_serve();
  service::Daemon daemon(config, service::request_stop);
  while (!service::wait_for_stop(kHour)) {
  }
  if (!daemon.stop()) {
    return ExitStatus::kFailed;
  }
  service::log(service::LogLevel::kInfo, "stopped, with everything that was read stored");
  return ExitStatus::kDone;
}

}  // namespace fleetpulse::cli
