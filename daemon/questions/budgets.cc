#include "daemon/questions/question.h"

namespace fleetpulse::questions {

std::vector<Question> about_budgets() {
  return {};
}

}  // namespace fleetpulse::questions
