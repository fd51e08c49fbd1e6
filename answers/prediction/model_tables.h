#pragma once

// The text tables of `models` and `backtest`, drawn from their JSON. Each function throws
// std::runtime_error if it is given another document.

#include <string>
#include <string_view>

namespace fleetpulse::answers {

std::string models_tables(std::string_view answer_json);
std::string backtest_tables(std::string_view answer_json);

}  // namespace fleetpulse::answers
