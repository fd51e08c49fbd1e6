#pragma once

// How good the predictors are, for people. See tables.h for what all tables have in common.

#include <string>
#include <string_view>

namespace fleetpulse::answers {

std::string models_tables(std::string_view models_json);
std::string backtest_tables(std::string_view backtest_json);

}  // namespace fleetpulse::answers
