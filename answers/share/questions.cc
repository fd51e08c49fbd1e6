#include "answers/share/common.h"

namespace fleetpulse::answers {

std::vector<Question> about_share() {
  return {share_question(), queue_question(), replay_question()};
}

}  // namespace fleetpulse::answers
