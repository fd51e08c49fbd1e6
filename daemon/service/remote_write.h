#pragma once

#include "base/http/message.h"
#include "base/http/operation.h"
#include "connectors/formats/decoder.h"
#include "daemon/service/intake.h"

namespace fleetpulse::service {

http::Operation remote_write_operation();

/// Hands `intake` the events of one of Prometheus's remote-write requests, and responds once they
/// are durable. It decodes on the caller's thread, which spares the store's writer all the series
/// that are of no use. Throws an http::Problem for a body that is no such request.
void take_remote_write(const http::Request& request, formats::DecodeOptions options, Intake& intake,
                       const http::Responder& respond);

}  // namespace fleetpulse::service
