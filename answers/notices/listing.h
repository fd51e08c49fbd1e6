#pragma once

// `GET /v1/notices`. It is no Question, since it is answered from a daemon's log of notices and not
// from a snapshot.

#include <span>
#include <string>
#include <string_view>

#include "answers/notices/messages.h"
#include "base/http/operation.h"

namespace fleetpulse::answers {

const http::Operation& notices_operation();

/// The answer's JSON. `entries` are a whole log, in order. Throws an http::Problem.
std::string list_notices(const notices::Entries& entries, std::string_view log_id,
                         const NoticeContext& context, const http::Parameters& parameters);

/// One line for a person, from the JSON of one notice.
std::string notice_line(std::string_view notice_json);

}  // namespace fleetpulse::answers
