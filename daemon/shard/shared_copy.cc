#include "daemon/shard/shared_copy.h"

#include <fmt/core.h>

#include <utility>

#include "base/log.h"
#include "base/threads/pause.h"
#include "daemon/service/process.h"
#include "daemon/shard/follower.h"
#include "state/history/purge.h"
#include "state/tables/history.h"

namespace fleetpulse::shard {
namespace {

using state::kNoCluster;

constexpr Duration kFollowWait{250};

}  // namespace

SharedCopy::SharedCopy(service::EngineContext context, const Layout& layout)
    : context_(std::move(context)),
      layout_(layout),
      folder_(context_.config.data_dir / "shared"),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void SharedCopy::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    try {
      follow(stop);
    } catch (const std::exception& error) {
      log(LogLevel::kError, fmt::format("cannot follow the shared topic: {}", error.what()));
      has_caught_up_ = false;
      publish(state::Store{});  // Releases the store on disk.
      pause(stop);
      if (dynamic_cast<const kafka::OffsetIsGone*>(&error) != nullptr) {
        std::error_code ignored;
        std::filesystem::remove_all(folder_, ignored);
      }
    }
  }
}

void SharedCopy::follow(const std::stop_token& stop) {
  const std::unique_ptr<state::Store> store = open_copy(folder_);
  publish(*store);
  std::vector<throughput::Sample> samples;
  state::Purge purge;
  const auto note = [&](std::string_view key, std::optional<std::string_view> value) {
    // Each shard writes this row once it has replaced the rows that had a user's name.
    if (state::kModelResets.holds(key) &&
        std::get<0>(state::kModelResets.parts_of(key)) == state::key_part(HistoryAction::kErase)) {
      state::kPurgeDue.put(*store, kNoCluster, {});
      purge.note_erasure();
    }
    changes_.attempts += state::kAccounts.holds(key) ? 1 : 0;
    changes_.inference_samples += state::kInferenceSamples.holds(key) ? 1 : 0;
    if (value && state::kSamples.holds(key)) {
      samples.push_back(state::decode<throughput::Sample>(*value));
    }
  };

  // Corrupt batches can be skipped: the rows only inform predictions, and owners announce
  // themselves again.
  Follower follower(*store, layout_.kafka(), layout_.shared(), note,
                    kafka::OnCorruption::kPassOver);
  while (!stop.stop_requested()) {
    const bool is_at_end = follower.follow(kFollowWait);
    for (const kafka::Loss& loss : follower.take_losses()) {
      messages_lost_ += loss.messages;
    }
    // Publish first, so that a training which these samples trigger finds them in the snapshot.
    publish(*store);
    if (!samples.empty()) {
      context_.observer.finished(std::exchange(samples, {}));
    }
    if (is_at_end && purge.run_if_due(*store)) {
      store->commit();
    }
    has_caught_up_ = has_caught_up_ || is_at_end;
  }
}

void SharedCopy::publish(const state::Store& store) {
  auto rows = std::make_shared<state::Snapshot>(*context_.training_rows.get()->snapshot);
  rows->site = context_.latest.get()->snapshot->site;
  rows->store = store.snapshot();
  rows->clusters.clear();
  state::kClusters.scan(rows->store, state::kClusters.under(kNoCluster),
                        [&](state::Name cluster, const state::ClusterInfo& info) {
                          rows->clusters[std::string{cluster}].info = info;
                        });
  rows->now =
      context_.config.clock == ClockSource::kWall ? service::wall_clock() : rows->newest_event();
  rows->training_changes = changes_;

  Owners owners;
  kOwners.scan(rows->store, kOwners.under(kNoCluster),
               [&](ShardId shard, std::string url) { owners.emplace(shard, std::move(url)); });
  owners_.set(std::make_shared<const Owners>(std::move(owners)));
  context_.training_rows.set(std::make_shared<const service::Publication>(std::move(rows)));
}

}  // namespace fleetpulse::shard
