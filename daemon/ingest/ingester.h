#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string_view>

#include "connectors/formats/decoder.h"
#include "daemon/ingest/journal.h"
#include "state/fold/pipeline.h"

namespace fleetpulse::ingest {

/// What became of one message, body or file.
struct Receipt {
  std::int64_t accepted = 0;
  std::int64_t rejected = 0;
  std::optional<Time> newest_event;
  state::Notices notices;
};

using RejectionHandler = std::function<void(const Rejection&)>;

/// Lets a long body be read in turns.
struct Turns {
  /// Called between records when a turn is over. The ingester may be used until it returns.
  std::function<void()> give_way = [] {};
  formats::Decoder decoder;  ///< Holds the body's place meanwhile.
};

/// Completes a rejection from state::screen or Pipeline::admit with its line and, as its text, the
/// event's harmless fields.
Rejection with_input(Rejection rejection, const Event& event, std::int64_t line);

/// Decodes bytes into the pipeline that it owns. Rejections are kept in the store, and also go to
/// `on_rejection`. Threads and errors are as for state::Pipeline.
class Ingester {
 public:
  /// Migrates the store, opens the pipeline, and replays the journal. On a read-only store all
  /// three happen in memory.
  Ingester(state::Store& store, const Site& site, state::ThroughputObserver observer = {},
           state::FleetLimits limits = {});

  state::Pipeline& pipeline() { return pipeline_; }

  /// Reads one Kafka message.
  Receipt ingest(std::string_view bytes, const formats::DecodeOptions& options,
                 const state::Origin& origin, const RejectionHandler& on_rejection = {});

  /// Reads a file of any size, committing along the way to bound memory.
  Receipt ingest(std::istream& file, const formats::DecodeOptions& options,
                 const state::Origin& origin, const RejectionHandler& on_rejection = {});

  /// Reads an HTTP body that no Kafka topic holds. It survives a crash once the store is synced.
  Receipt ingest_journaled(std::string_view bytes, const formats::DecodeOptions& options,
                           Turns& turns, const RejectionHandler& on_rejection = {});

  /// Keeps a rejection that was made elsewhere. It is redacted first, since a shard's topic may
  /// still hold rejections that an earlier release wrote with their whole input.
  void keep_rejection(state::RejectedInput input);

 private:
  state::Pipeline pipeline_;
  formats::Decoder decoder_;
  Journal journal_;
};

}  // namespace fleetpulse::ingest
