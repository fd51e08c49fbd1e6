#pragma once

// The documents that the HTTP API serves and `--json` prints. Each is one line, with its newline.
// docs/http-api.md describes them.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "answers/goodput/report.h"
#include "answers/jobs/jobs.h"
#include "answers/windows.h"
#include "events/rejection.h"
#include "state/fold/notices.h"

namespace fleetpulse::answers {

/// `notes` are sentences for people, such as why the report is empty. `next`, here and below, is
/// the target of the following page, if there is one.
std::string report_json(const Report& report, std::optional<GroupBy> by,
                        std::span<const std::string> notes,
                        const std::optional<std::string>& next = {});

std::string job_json(const JobDetail& job);

std::string jobs_json(const JobsPage& page, const std::optional<std::string>& next);

}  // namespace fleetpulse::answers
