#pragma once

// Finds where JSON values end without parsing them, so that a broken value spares its neighbours.
// Each function looks at the start of the input's window.

#include <cstddef>
#include <optional>

#include "connectors/formats/input/input.h"
#include "events/rejection.h"

namespace fleetpulse::formats {

struct ObjectExtent {
  std::size_t length = 0;
  std::optional<Rejection> failure;  ///< Why the object has no end; without a line and text.
};

/// Matches the opening `{` with its `}`.
ObjectExtent measure_object(Input& input);

struct ListHead {
  std::size_t length = 0;  ///< Includes the `[`.
  bool is_from_slurm = false;
};

/// The text before the first item, if the object is one of Kubernetes' or Slurm's lists. These can
/// be far larger than a record, so they are read item by item.
std::optional<ListHead> measure_list_head(Input& input);
/// From the `]` of a list's `items` to the `}` of the list.
ObjectExtent measure_list_tail(Input& input);

/// The length of the string, number or literal at `index` if it is a whole element of an array.
std::optional<std::size_t> measure_scalar_element(Input& input, std::size_t index);

/// How many bytes to skip as broken, from 1 to `max_length`: up to whatever could begin the next
/// event, or the next line that is not part of the same object.
std::size_t measure_damage(Input& input, std::size_t max_length);

/// The first index from `index` that is not white space.
std::size_t skip_space(Input& input, std::size_t index);

}  // namespace fleetpulse::formats
