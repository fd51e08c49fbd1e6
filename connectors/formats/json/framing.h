#pragma once

// Finds where JSON values end without parsing them, so that a broken one costs only itself.
// Each function looks at the start of the input's window.

#include <cstddef>
#include <optional>

#include "connectors/formats/input.h"
#include "events/rejection.h"

namespace fleetpulse::formats {

struct ObjectExtent {
  std::size_t length = 0;
  std::optional<Rejection> failure;  ///< Why the object has no end; without a line and text.
};

/// Matches the opening `{` with its `}`.
ObjectExtent measure_object(Input& input);

struct ListHead {
  std::size_t length = 0;  ///< Up to and with the `[`.
  bool is_slurms = false;
};

/// Where the object is a list of Kubernetes or Slurm, how it begins. Lists can be far larger than a
/// record, so they are read item by item.
std::optional<ListHead> measure_list_head(Input& input);
/// From the `]` of a list's `items` to the `}` of the list.
ObjectExtent measure_list_tail(Input& input);

/// The length of the string, number or literal at `index` if it is a whole element of an array.
std::optional<std::size_t> measure_scalar_element(Input& input, std::size_t index);

/// How much to give up as broken, from 1 to `max_length` bytes: up to the next thing that could be
/// an event or a broken line of its own.
std::size_t measure_damage(Input& input, std::size_t max_length);

/// The first index from `index` that is not white space.
std::size_t skip_space(Input& input, std::size_t index);

}  // namespace fleetpulse::formats
