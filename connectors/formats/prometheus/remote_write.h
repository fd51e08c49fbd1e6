#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "connectors/formats/decoder.h"
#include "events/limits.h"

namespace fleetpulse::formats {

/// Of a request once it is unpacked. Prometheus's own are about a hundredth of this.
inline constexpr std::size_t kMaxWriteRequestBytes = 64 * kMebibyte;

enum class WriteProtocol : std::uint8_t { kVersion1, kVersion2 };

/// Says why a body is no remote-write request.
class BadWriteRequest : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Reads the body of one of Prometheus's remote-write requests, which is Protobuf packed with
/// Snappy. Returns how many float samples it held, of use or not. Throws BadWriteRequest, maybe
/// after some events were sent.
std::size_t read_remote_write(std::string_view body, WriteProtocol protocol,
                              const DecodeOptions& options, EventSink& sink);

}  // namespace fleetpulse::formats
