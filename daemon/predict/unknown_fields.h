#pragma once

#include <cstddef>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace fleetpulse::predict {

enum class RequestKind : std::uint8_t { kThroughput, kInference };

/// The fields of a request that play no part in its answer. They are no error, since a caller may
/// pass on a whole event, but a misspelt one must not go unnoticed.
class UnknownFields {
 public:
  /// `request` has been parsed without a mistake, and outlives this object.
  UnknownFields(const nlohmann::json& request, RequestKind kind);

  /// Adds a note on each of the request's and of one candidate's, up to a few of each.
  void add_notes(std::size_t candidate, std::vector<std::string>& notes) const;

 private:
  const nlohmann::json* candidates_ = nullptr;
  std::vector<std::string> notes_;
};

}  // namespace fleetpulse::predict
