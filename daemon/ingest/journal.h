#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "connectors/formats/decoder.h"
#include "state/store/store.h"
#include "state/tables/rejected_input.h"

namespace fleetpulse::ingest {

/// A write-ahead log for HTTP bodies: it makes their contents durable from the acknowledgement
/// until the next commit, which erases them. It holds the decoded events and rejections, and never
/// the body itself, which may contain secrets.
class Journal {
 public:
  explicit Journal(state::Store& store) : store_(store) {}

  /// Begins a body, or its next part. `options` must stay valid until `end_body`.
  void begin_body(const formats::DecodeOptions& options);
  void add(const Event& event);
  void add(const state::RejectedInput& input);
  /// The body survives a crash once the store has been synced after this call.
  void end_body();

  /// Replays what the last run acknowledged and did not commit: events to `ingest`, and rejections
  /// to `keep`.
  void replay(const std::function<void(std::string_view, const formats::DecodeOptions&)>& ingest,
              const std::function<void(const state::RejectedInput&)>& keep);

 private:
  void write(std::string_view format, std::string bytes);

  state::Store& store_;
  const formats::DecodeOptions* options_ = nullptr;
  std::string events_;  // As native JSON, not yet written.
  std::int64_t last_id_ = 0;
};

}  // namespace fleetpulse::ingest
