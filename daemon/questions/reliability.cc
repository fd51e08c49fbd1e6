#include "daemon/questions/question.h"

namespace fleetpulse::questions {

std::vector<Question> about_reliability() {
  return {};
}

}  // namespace fleetpulse::questions
