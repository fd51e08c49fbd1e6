#include "answers/reliability/questions.h"

namespace fleetpulse::answers {

std::vector<Question> about_reliability() {
  return {incidents_question(),  nodes_question(),          mtbi_question(),
          stragglers_question(), capacity_question(),       maintenance_question(),
          spare_plan_question(), checkpoint_plan_question()};
}

std::string observed_hardware(const Asking& asking) {
  return asking.snapshot.site->hardware.canonical(
      kObservedHardware(asking.parameters).value_or(""));
}

}  // namespace fleetpulse::answers
