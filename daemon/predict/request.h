#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <stdexcept>
#include <string>

#include "models/inference/advice.h"
#include "models/throughput/advice.h"

namespace fleetpulse::predict {

inline constexpr std::size_t kMaxCandidates = 1000;

/// A request that cannot be answered. `what()` names the field and the cause.
class BadRequest : public std::runtime_error {
 public:
  BadRequest(std::string field, const std::string& problem)
      : std::runtime_error(field.empty() ? problem : field + ": " + problem),
        field_(std::move(field)) {}

  const std::string& field() const { return field_; }

 private:
  std::string field_;
};

/// `seen`, and the hardware that the site has configured.
throughput::HardwareNames with_configured(throughput::HardwareNames seen,
                                          const HardwareCatalog& catalog);

/// Reads one request, or throws BadRequest. Fields are named after `path`, which is empty or like
/// `[3].`. `fleet` is the hardware that the site has configured or run on.
throughput::Request parse_request(const nlohmann::json& object, const std::string& path,
                                  const throughput::HardwareNames& fleet,
                                  const HardwareCatalog& catalog);

/// The same for an inference request.
inference::Request parse_inference_request(const nlohmann::json& object, const std::string& path,
                                           const throughput::HardwareNames& fleet,
                                           const HardwareCatalog& catalog);

}  // namespace fleetpulse::predict
