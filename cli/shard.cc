#include <fmt/core.h>

#include "answers/text.h"
#include "base/json/writer.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/sources.h"
#include "daemon/service/kafka_clients.h"
#include "daemon/shard/move.h"

namespace fleetpulse::cli {

ExitStatus shard_store(const Arguments& arguments, const Config& config) {
  Config usable = config;
  if (config.kafka.brokers.empty()) {
    throw UsageError("shard needs --brokers, or brokers in the configuration");
  }
  usable.kafka = service::usable_kafka_settings(config);
  LocalStore local(config, state::Store::Access::kReadWrite);
  local.pipeline.commit();  // Commits what the journal replayed.
  const std::int64_t rows =
      shard::move_to_shards(local.store.view(), local.pipeline.committed_positions(), usable);
  print(arguments.json
            ? json::flat_line({{"rows", rows}, {"shards", std::int64_t{config.sharding.shards}}})
            : fmt::format("Moved {} into {}. Start the members with `fleetpulse run --sharded`, "
                          "each on a new data folder.\n",
                          answers::count_of(rows, "row"),
                          answers::count_of(config.sharding.shards, "shard")));
  return ExitStatus::kDone;
}

}  // namespace fleetpulse::cli
