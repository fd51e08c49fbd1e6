#include "daemon/service/decoding.h"

#include <fmt/core.h>

#include "connectors/formats/limits.h"
#include "connectors/formats/text.h"
#include "daemon/service/process.h"

namespace fleetpulse::service {

formats::DecodeOptions decode_options(const http::Parameters& parameters, const Config& config) {
  formats::DecodeOptions options{
      .arrival = wall_clock(),
      .cluster = parameters.text("cluster").value_or(std::string(kDefaultCluster)),
      .time_zone = config.time_zone,
      .format = parameters.choice<formats::Format>("format").value_or(formats::Format::kAuto)};
  // An event's own names are trimmed, and this one must be read back the same from Kafka.
  options.cluster = formats::trim(std::string(options.cluster));
  if (options.cluster.empty() || options.cluster.size() > formats::kMaxNameBytes ||
      !formats::is_utf8(options.cluster)) {
    throw http::Problem(
        http::kBadRequest,
        fmt::format("a cluster's name is 1 to {} bytes of UTF-8", formats::kMaxNameBytes),
        "cluster");
  }
  return options;
}

}  // namespace fleetpulse::service
