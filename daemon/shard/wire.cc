#include "daemon/shard/wire.h"

#include "models/goodput/running_attempt.h"
#include "state/fold/fold_version.h"
#include "state/tables/fields.h"

namespace fleetpulse::state {

using shard::Page;
using shard::PageRequest;

template <>
inline constexpr auto kFields<RunningAttempt> = std::tuple{&RunningAttempt::job,
                                                           &RunningAttempt::account,
                                                           &RunningAttempt::slicer,
                                                           &RunningAttempt::last_event,
                                                           &RunningAttempt::last_step,
                                                           &RunningAttempt::throughput,
                                                           &RunningAttempt::allocated_before,
                                                           &RunningAttempt::last_listed};

template <>
inline constexpr auto kFields<PageRequest> =
    std::tuple{&PageRequest::lease, &PageRequest::shard, &PageRequest::from, &PageRequest::to,
               &PageRequest::max_rows};

template <>
inline constexpr auto kFields<Page> = std::tuple{&Page::keys, &Page::values, &Page::has_more};

}  // namespace fleetpulse::state

namespace fleetpulse::shard {
std::string encode_lease(std::int64_t id, const Snapshots& shards,
                         const std::optional<std::string>& only_cluster) {
  const decltype(state::ClusterSnapshot::running) none;
  std::string bytes;
  state::Writer writer{bytes};
  writer.write(state::kFoldVersion);
  writer.write(id);
  for (const auto& [shard, snapshot] : shards) {
    writer.write(shard);
    writer.write(snapshot->now);
    writer.write(snapshot->clusters.size());
    for (const auto& [name, cluster] : snapshot->clusters) {
      writer.write(name);
      writer.write(cluster.info);
      writer.write(only_cluster.value_or(name) == name ? cluster.running : none);
    }
  }
  return bytes;
}

Lease decode_lease(std::string_view bytes) {
  state::Parser parser{bytes};
  if (parser.read<int>() != state::kFoldVersion) {
    throw state::StoreError("it runs another release of fleetpulse, whose rows differ");
  }
  Lease lease{parser.read<std::int64_t>()};
  while (!parser.at_end()) {
    state::Snapshot& snapshot = lease.shards[parser.read<ShardId>()];
    parser.read(snapshot.now);
    for (auto left = parser.read<std::size_t>(); left > 0; --left) {
      state::ClusterSnapshot& cluster = snapshot.clusters[parser.read<std::string>()];
      parser.read(cluster.info);
      parser.read(cluster.running);
    }
  }
  return lease;
}

std::string encode(const PageRequest& wanted) {
  std::string bytes;
  state::Writer{bytes}.write(wanted);
  return bytes;
}

std::string encode(const Page& page) {
  std::string bytes;
  state::Writer{bytes}.write(page);
  return bytes;
}

PageRequest decode_page_request(std::string_view bytes) {
  return state::Parser{bytes}.read<PageRequest>();
}

Page decode_page(std::string_view bytes) {
  return state::Parser{bytes}.read<Page>();
}

}  // namespace fleetpulse::shard
