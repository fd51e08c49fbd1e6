#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/object.h"
#include "events/rejection.h"
#include "state/fold/notices.h"

namespace fleetpulse::answers {

/// What became of one body of events.
struct Acknowledgement {
  std::int64_t accepted = 0;
  std::int64_t rejected = 0;
  std::vector<Rejection> errors;  ///< The first of those rejected. JSON omits their text.
  state::Notices notices;         ///< `parse_acknowledgement` leaves these empty.
  std::optional<std::string> import_id;
};

void describe_rejection(json::Object& out, const Rejection& rejection);
void describe_acknowledgement(json::Object& out, const Acknowledgement& acknowledgement);

/// Throws std::runtime_error if `json` is not an acknowledgement.
Acknowledgement parse_acknowledgement(std::string_view json);

}  // namespace fleetpulse::answers
