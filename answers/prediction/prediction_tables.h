#pragma once

// The text tables of `predict`. Each function takes the JSON of one response or of an array of
// them, and throws std::runtime_error if it is given another document.

#include <string>
#include <string_view>

namespace fleetpulse::answers {

std::string prediction_tables(std::string_view prediction_json);
std::string inference_tables(std::string_view prediction_json);

}  // namespace fleetpulse::answers
