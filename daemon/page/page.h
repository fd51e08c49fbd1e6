#pragma once

#include <string_view>

#include "base/http/message.h"

namespace fleetpulse::page {

/// One of the status page's files, such as `index.html`. Throws a Problem if there is none.
http::Response serve(std::string_view path);

}  // namespace fleetpulse::page
