#pragma once

// The routes of imports and exports that are no plain questions.

#include <string>
#include <string_view>

#include "base/http/operation.h"
#include "daemon/service/engine.h"

namespace fleetpulse::service {

inline constexpr http::Text kImportName{"import", "NAME",
                                        "Make the events part of this import, which can be undone"};
inline constexpr http::Flag kForceImport{"force",
                                         "Import it even if it would count known jobs twice"};
inline constexpr http::Text kExportAfter{"after", "CURSOR", "The `next` of the page before"};

inline constexpr std::string_view kImportCheckPath = "/v1/imports/check";
inline constexpr std::string_view kExportPath = "/v1/export";

http::Operation import_check_operation();
http::Operation export_operation();

/// Throws an http::Problem unless `name` can name an import.
void check_import_name(std::string_view name);

/// The event that says that an import has begun.
Event start_of_import(std::string id, std::string_view source, Time time);

/// Throws a 409 Problem if the body's jobs would be counted twice.
void refuse_doubled_history(Engine& engine, std::string_view body,
                            const formats::DecodeOptions& options);

/// Makes a body part of the import that `parameters` name, and tells `intake` of that import. May
/// be slow, and throws an http::Problem.
void join_import(Engine& engine, Intake& intake, const http::Parameters& parameters,
                 std::string_view body, formats::DecodeOptions& options);

/// One page of `/v1/export`. Throws an http::Problem.
std::string export_page(const state::Snapshot& snapshot, const http::Parameters& parameters);

}  // namespace fleetpulse::service
