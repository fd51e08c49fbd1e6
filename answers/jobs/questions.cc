#include "answers/jobs/questions.h"

namespace fleetpulse::answers {

std::vector<Question> about_jobs() {
  return {clusters_question(), job_timeline_question(), jobs_question(),
          job_question(),      job_anywhere_question(), waste_question()};
}

}  // namespace fleetpulse::answers
