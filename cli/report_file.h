#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/http/message.h"

namespace fleetpulse::cli {

/// Gives the JSON that a GET of `path` with these parameters would.
using Ask = std::function<std::string(std::string_view path, const http::Fields& parameters)>;

/// The status page's overview as one HTML document that needs no other file and no network.
/// `report_json` is the answer of /v1/report to `parameters`; `ask` supplies the rest.
std::string report_file(std::string_view report_json, const http::Fields& parameters,
                        const Ask& ask);

}  // namespace fleetpulse::cli
