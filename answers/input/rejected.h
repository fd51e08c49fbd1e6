#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "state/fold/snapshot.h"
#include "state/tables/rejected_input.h"

namespace fleetpulse::answers {

struct NumberedRejection {
  std::int64_t id = 0;  ///< Counts from 1, in order of arrival.
  state::RejectedInput input;
};

struct RejectedPage {
  std::int64_t total = 0;  ///< Ever rejected by this store, which keeps the newest 100,000.
  std::vector<NumberedRejection> rejections;  ///< Newest first.
};

/// Up to `limit` rejections, older than the one numbered `before` if that is given.
RejectedPage list_rejected(const state::Snapshot& snapshot, std::size_t limit,
                           std::optional<std::int64_t> before = std::nullopt);

}  // namespace fleetpulse::answers
