#include <fmt/format.h>
#include <fmt/ranges.h>

#include "answers/text.h"
#include "base/json/writer.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "daemon/config/secrets.h"
#include "daemon/config/section.h"
#include "daemon/service/daemon.h"
#include "daemon/service/kafka_clients.h"
#include "daemon/service/security.h"
#include "models/power/topology.h"

namespace fleetpulse::cli {
namespace {

struct Topology {
  std::int64_t boards = 0;
  std::int64_t racks = 0;
};

/// Counts the boards and racks, and prints warnings about them on stderr.
Topology check_topology(const Site& site) {
  Topology topology;
  for (const auto& [name, cluster] : site.clusters) {
    topology.boards += std::ssize(cluster.boards);
    topology.racks += std::ssize(cluster.racks);
    for (const std::string& warning : power::plausibility_warnings(cluster)) {
      complain(fmt::format("Note: in {}, {}", name, warning));
    }
  }
  return topology;
}

/// The daemon opens these files only when it needs them, so it starts without them.
void check_named_files(const Config& config) {
  const auto check_opens = [](const std::filesystem::path& file, const std::string& setting) {
    if (!file.empty()) {
      config::open_or_fail(file, "the file that " + setting + " names cannot be read");
    }
  };
  for (const collectors::Settings& each : config.collect) {
    const std::string owner = " of collector " + quote(each.name);
    for (const auto& [key, file] : {std::pair{"token_file", each.token_file},
                                    {"password_file", each.password_file},
                                    {"certificate_file", each.certificate_file},
                                    {"key_file", each.key_file}}) {
      if (!file.empty()) {
        read_secret_file(file, key + owner);
      }
    }
    check_opens(each.ca_file, "ca_file" + owner);
    check_opens(each.kubeconfig, "kubeconfig" + owner);
    check_opens(each.slurm_conf, "slurm_conf" + owner);
  }
  for (const NotifySettings& each : config.notify) {
    check_opens(each.ca_file, "ca_file of receiver " + quote(each.name));
  }
}

/// "slurm, east-gpus (prometheus)".
template <class Settings>
std::string names_and_types(const std::vector<Settings>& tables) {
  std::vector<std::string> names;
  names.reserve(tables.size());
  for (const Settings& each : tables) {
    const std::string_view type = name_of(each.type);
    names.push_back(each.name == type ? each.name : fmt::format("{} ({})", each.name, type));
  }
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace

ExitStatus check_config(const Arguments& arguments, const Config& config) {
  if (arguments.config_file.empty()) {
    throw UsageError("check-config needs --config FILE");
  }
  const std::string listen = service::listen_address(config).to_string();
  const service::Security security = service::check_security(config);
  service::usable_kafka_settings(config);
  notices::check_receivers(config);
  check_named_files(config);
  const std::string collectors = names_and_types(config.collect);
  const std::string receivers = names_and_types(config.notify);
  const std::string variables = fmt::to_string(fmt::join(config.variables, ", "));
  const auto hardware = std::ssize(config.site.hardware.specs());
  const auto clusters = std::ssize(config.site.clusters);
  const auto budgets = std::ssize(config.site.budgets);
  const auto [boards, racks] = check_topology(config.site);
  if (arguments.json) {
    print(json::flat_line({{"data_dir", config.data_dir.string()},
                           {"listen", listen},
                           {"tls", security.tls.has_value()},
                           {"access", security.policy.describe()},
                           {"overridden_by", variables},
                           {"brokers", config.kafka.brokers},
                           {"collectors", collectors},
                           {"receivers", receivers},
                           {"hardware_types", hardware},
                           {"clusters", clusters},
                           {"boards", boards},
                           {"racks", racks},
                           {"budgets", budgets}}));
    return ExitStatus::kDone;
  }
  answers::Table table("ll", {});
  table.add({"store", config.data_dir.string()});
  table.add({"listen", listen + (security.tls ? ", with TLS" : "")});
  table.add({"access", security.policy.describe()});
  table.add({"brokers", config.kafka.brokers.empty() ? "none" : config.kafka.brokers});
  table.add({"collectors", collectors.empty() ? "none" : collectors});
  table.add({"receivers", receivers.empty() ? "none" : receivers});
  table.add({"describes",
             fmt::format("{}, {}, {}, {}, {}", answers::count_of(hardware, "hardware type"),
                         answers::count_of(clusters, "cluster"), answers::count_of(boards, "board"),
                         answers::count_of(racks, "rack"), answers::count_of(budgets, "budget"))});
  if (!variables.empty()) {
    table.add({"overridden by", variables});
  }
  print(printable(arguments.config_file) + " is valid.\n" + table.to_string());
  return ExitStatus::kDone;
}

}  // namespace fleetpulse::cli
