#pragma once

#include <string>
#include <string_view>

#include "answers/question.h"

namespace fleetpulse::answers {

inline constexpr std::string_view kUndoPreviewPath = "/v1/undo/preview";
inline constexpr std::string_view kErasePreviewPath = "/v1/erase/preview";

/// Lists imports and erasures.
Question imports_question();

/// Each says what its change would take away. Asked again afterwards, it says when that is done.
Question undo_preview_question();
Question erase_preview_question();

/// The id of the import that a POST with this name adds to: the name itself or, once that import is
/// undone, `NAME.2` and so on.
std::string open_import_id(const state::View& store, std::string_view name);

/// The import that `name` stands for: the latest of those that `open_import_id` has given it,
/// or else the one with that source. Throws an http::Problem if there is none, or several.
std::string known_import_id(const state::Snapshot& snapshot, std::string_view name);

}  // namespace fleetpulse::answers
