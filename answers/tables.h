#pragma once

// Tables are drawn from the JSON documents, so they read the same whether a store or a daemon
// answered. Each throws std::runtime_error if it is given another document.

#include <string>
#include <string_view>

namespace fleetpulse::answers {

std::string report_tables(std::string_view report_json);

/// Takes one response of `/v1/predict`, or an array of them.
std::string prediction_tables(std::string_view prediction_json);
std::string inference_tables(std::string_view prediction_json);

}  // namespace fleetpulse::answers
