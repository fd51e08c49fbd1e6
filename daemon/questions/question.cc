#include "daemon/questions/question.h"

namespace fleetpulse::questions {

const std::vector<Question>& all() {
  static const std::vector<Question> questions = [] {
    std::vector<Question> list;
    for (const auto about : {about_goodput, about_jobs, about_reliability, about_power, about_share,
                             about_input, about_page}) {
      const std::vector<Question> more = about();
      list.insert(list.end(), more.begin(), more.end());
    }
    return list;
  }();
  return questions;
}

}  // namespace fleetpulse::questions
