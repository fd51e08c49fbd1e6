#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>

#include "base/log.h"
#include "cli/commands.h"
#include "daemon/service/daemon.h"
#include "daemon/service/process.h"
#include "daemon/service/systemd.h"
#include "daemon/shard/member.h"

namespace fleetpulse::cli {
namespace {

using service::Daemon;
using service::Notifier;
using service::Order;

std::unique_ptr<Daemon> start(const Config& config, const Notifier& notifier) {
  if (!config.variables.empty()) {
    log(LogLevel::kInfo,
        fmt::format("settings from the environment: {}", fmt::join(config.variables, ", ")));
  }
  notifier.status("opening the store");
  const service::TimeoutExtension extension(
      notifier, [] { return service::wait_for_stop(Duration::zero()); });
  return std::make_unique<Daemon>(
      config, service::request_stop,
      config.mode == Mode::kSharded ? shard::make_member : service::make_replica);
}

ExitStatus serve(const Arguments& arguments, const Config& config) {
  const Notifier notifier;
  const std::unique_ptr<Daemon> daemon = start(config, notifier);
  // Report ready without catching up with Kafka: a broker that is down must not fail the start.
  notifier.ready();

  service::Watchdog watchdog(notifier, "serving on " + daemon->url());
  for (Order order = Order::kNone; order != Order::kStop;
       order = service::wait_for_signal(watchdog.interval())) {
    if (order == Order::kReload) {
      notifier.reloading();
      daemon->reload(arguments.read_config_again);
      notifier.ready();
    }
    watchdog.check(daemon->latest(), service::Watchdog::Clock::now());
  }

  notifier.stopping();
  notifier.status("storing what has been read");
  if (!daemon->stop()) {
    return ExitStatus::kFailed;
  }
  log(LogLevel::kInfo, "stopped, with everything that was read stored");
  return ExitStatus::kDone;
}

}  // namespace

ExitStatus run(const Arguments& arguments, const Config& config) {
  service::prepare_to_serve();
  service::reload_on_hangup();
  if (configure_logging(config.log_format, config.log_level) == LogFormat::kText) {
    return serve(arguments, config);
  }
  // A program reads a log that is not plain text, so the reason for a failure must go there too.
  try {
    return serve(arguments, config);
  } catch (const std::exception& error) {
    log(LogLevel::kError, error.what());
    return dynamic_cast<const ConfigError*>(&error) != nullptr ? ExitStatus::kWrongUsage
                                                               : ExitStatus::kFailed;
  }
}

}  // namespace fleetpulse::cli
