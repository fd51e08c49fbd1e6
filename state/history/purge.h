#pragma once

#include <cstdint>
#include <optional>

#include "state/store/store.h"

namespace fleetpulse::state {

/// Rewrites RocksDB's files after a user's erasure, since they keep old values until then.
class Purge {
 public:
  /// Call it whenever kPurgeDue is written.
  void note_erasure() {
    may_be_due_ = true;
    erased_by_version_.reset();
  }

  /// Call it now and then, when every erasure is committed. It waits until no snapshot from before
  /// the erasure is held. Returns whether it rewrote the files now; a commit should then follow.
  bool run_if_due(Store& store);

 private:
  bool may_be_due_ = true;
  std::optional<std::uint64_t> erased_by_version_;
};

}  // namespace fleetpulse::state
