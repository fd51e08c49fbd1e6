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

#include "daemon/pipeline/notices.h"
#include "daemon/query/jobs.h"
#include "daemon/query/rejected.h"
#include "daemon/query/report.h"
#include "daemon/query/windows.h"
#include "events/rejection.h"

namespace fleetpulse::render {

/// `notes` are sentences for people, such as why the report is empty. `next`, here and below, is
/// the target of the following page, if there is one.
std::string report_json(const query::Report& report, std::optional<query::GroupBy> by,
                        std::span<const std::string> notes,
                        const std::optional<std::string>& next = {});

std::string job_json(const query::JobDetail& job);

std::string jobs_json(const query::JobsPage& page, const std::optional<std::string>& next);
std::string rejected_json(const query::RejectedPage& page, const std::optional<std::string>& next);

/// What became of one body of events.
struct Acknowledgement {
  std::int64_t accepted = 0;
  std::int64_t rejected = 0;
  std::vector<Rejection> errors;  ///< The first of those rejected. JSON omits their text.
  pipeline::Notices notices;      ///< Written, and not read back.
};

std::string acknowledgement_json(const Acknowledgement& acknowledgement);
/// Throws std::runtime_error if `json` is not such a document.
Acknowledgement parse_acknowledgement(std::string_view json);

/// An object of plain values, in which an empty string is null.
using PlainValue = std::variant<bool, std::int64_t, double, std::string>;
std::string object_json(std::initializer_list<std::pair<const char*, PlainValue>> members);

}  // namespace fleetpulse::render
