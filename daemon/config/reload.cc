#include "daemon/config/reload.h"

#include <tuple>

namespace fleetpulse {
namespace {

auto topics_of(const kafka::Settings& kafka) {
  return std::tie(kafka.jobs_topic, kafka.faults_topic, kafka.power_topic, kafka.extra_topics);
}

Rules thresholds_of(Rules rules) {
  rules.xids.clear();
  return rules;
}

}  // namespace

std::vector<std::string_view> changes_needing_restart(const Config& running, const Config& wanted) {
  std::vector<std::string_view> changed;
  const auto compare = [&](std::string_view name, const auto& before, const auto& after) {
    if (before != after) {
      changed.push_back(name);
    }
  };
  compare("data_dir", running.data_dir, wanted.data_dir);
  compare("listen", running.listen, wanted.listen);
  compare("max_connections", running.max_connections, wanted.max_connections);
  compare("turning TLS on or off", running.access.has_tls(), wanted.access.has_tls());
  compare("clock", running.clock, wanted.clock);
  compare("time_zone", running.site.time_zone, wanted.site.time_zone);
  compare("node_names", running.full_node_names, wanted.full_node_names);
  compare("commit_interval_s", running.commit_interval, wanted.commit_interval);
  compare("retention_days", running.retention, wanted.retention);
  compare("history_days", running.history, wanted.history);
  compare("backup_dir", running.backup_dir, wanted.backup_dir);
  compare("mode", running.mode, wanted.mode);
  compare("[sharding]", running.sharding, wanted.sharding);
  compare("kafka.brokers", running.kafka.brokers, wanted.kafka.brokers);
  compare("Kafka's topics", topics_of(running.kafka), topics_of(wanted.kafka));
  compare("[kafka.properties]", running.kafka.properties, wanted.kafka.properties);
  compare("[topics]", running.topics, wanted.topics);
  compare("[sources]", running.sources, wanted.sources);
  compare("public_url", running.public_url, wanted.public_url);
  compare("[[notify]]", running.notify, wanted.notify);
  compare("[[collect]]", running.collect, wanted.collect);
  compare("[rules]", thresholds_of(running.site.rules), thresholds_of(wanted.site.rules));
  compare("[xids]", running.site.rules.xids, wanted.site.rules.xids);
  return changed;
}

}  // namespace fleetpulse
