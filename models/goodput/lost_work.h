#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "models/goodput/attempt.h"

namespace fleetpulse::goodput {

/// The lowest step that later training went back to: work past that step is lost. Absent where
/// nothing has resumed.
using Cut = std::optional<std::int64_t>;

Cut lower_cut(Cut one, Cut other);

/// Training within [from, to) that went past `kept_step` is lost.
struct Loss {
  Time from;
  Time to;
  std::int64_t kept_step = 0;

  bool operator==(const Loss&) const = default;
};

/// The attempt's losses in time order, given the `cut` that later attempts make.
std::vector<Loss> losses_of(const Attempt& attempt, Cut cut);

/// All that earlier attempts, of its job or its run, need to know of an attempt.
struct Link {
  Time start;
  Time end = kDistantFuture;
  bool completed = false;
  Cut cut;                ///< The lowest step that it resumed from before any recount.
  bool recounts = false;  ///< The step counter began again, so later cuts stop here.

  /// The cut in earlier attempts, given the cut that later attempts make in this one.
  Cut cut_before(Cut cut_after) const;

  bool operator==(const Link&) const = default;
};

Link link_of(const Attempt& attempt);

/// For each attempt of a run, in any order, the cut made by those that began once it had ended.
std::vector<Cut> cuts_in_run(std::span<const Link> links);

}  // namespace fleetpulse::goodput
