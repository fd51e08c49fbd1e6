#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "connectors/formats/decoder.h"

namespace fleetpulse::collectors {

/// Passes on only what a scheduler has not said before. Nearly all of a poll is as it was in the
/// previous one, and would fill Kafka and the store for nothing.
class NewsFilter : public formats::EventSink {
 public:
  /// All is told again this often, since a node that polls leave out for an hour counts as removed.
  static constexpr Duration kMemory = 15 * kMinute;

  /// Call it before each poll. Returns whether the filter has just forgotten what it had passed on.
  bool begin(Time now, formats::EventSink& next);

  void accept(Event&& event, std::int64_t line) override;
  void reject(Rejection&& rejection) override;
  void skip(SkipReason reason) override { next_->skip(reason); }
  void warn(const Warning& warning) override { next_->warn(warning); }

 private:
  struct ToldOfNode {
    NodeEvent event;
    Time poll;
  };

  bool is_news(NodeEvent& event);

  formats::EventSink* next_ = nullptr;
  Time forgotten_at_ = kDistantPast;
  absl::flat_hash_set<std::size_t> hashes_;
  absl::flat_hash_map<std::string, ToldOfNode> nodes_;
};

}  // namespace fleetpulse::collectors
