#pragma once

#include <string>

namespace fleetpulse::answers {

struct PredictionReply {
  bool ok = false;
  std::string body;   ///< One line of JSON; or, when not `ok`, a message for people.
  std::string field;  ///< When not `ok`, the wrong field, such as `candidates[2].gpus`, if any.
};

}  // namespace fleetpulse::answers
