#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/http/message.h"
#include "base/time.h"
#include "connectors/formats/settings.h"
#include "events/collector_status.h"

namespace fleetpulse::collectors {

/// One `[[collect]]` table. docs/collectors.md explains the keys. Secrets stay in their files,
/// which are read for each request, so that a rotated one needs no restart.
struct Settings {
  std::string name;  ///< Stands for the source in the log, in metrics and in its saved cursor.
  CollectorType type = CollectorType::kSlurm;
  /// Holds no credential. Empty means Slurm's commands, or a kubeconfig or the pod's own cluster.
  std::string url;
  std::filesystem::path token_file;
  std::string user;  ///< With `password_file`, for basic authentication; or slurmrestd's user.
  std::filesystem::path password_file;
  std::filesystem::path ca_file;
  std::filesystem::path certificate_file;  ///< The client's own, with `key_file`.
  std::filesystem::path key_file;
  http::Fields headers;  ///< Such as a tenant's `X-Scope-OrgID`.

  Duration interval = kMinute;
  Duration timeout = 2 * kMinute;  ///< Of one request or command.
  Duration backfill = 30 * kDay;   ///< How far back a collector with no cursor begins.
  /// How to read the source: `cluster`, `power.metric` and the other keys of `[sources.NAME]`.
  formats::SettingList source;

  std::filesystem::path slurm_conf;

  std::filesystem::path kubeconfig;
  std::string context;
  std::vector<std::string> namespaces;  ///< Empty means all.

  std::string selector;  ///< Label matchers, which narrow the series that Prometheus is asked for.
  Duration delay = kMinute;  ///< How far behind now Prometheus is read.

  bool operator==(const Settings&) const = default;
};

}  // namespace fleetpulse::collectors
