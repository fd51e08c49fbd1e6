#include "answers/question.h"

#include <algorithm>
#include <stdexcept>

namespace fleetpulse::answers {

const std::vector<Subject>& subjects() {
  static const std::vector<Subject> all{
      {"goodput", "Where GPU time went", about_goodput()},
      {"jobs", "Jobs, one by one", about_jobs()},
      {"activity", "What GPUs were doing, by their samples", about_activity()},
      {"reliability", "What interrupts jobs, and at what cost", about_reliability()},
      {"power", "Switchboards, stranded power, and the rack moves that free it", about_power()},
      {"share", "Who is owed GPU time, and what should run next", about_share()},
      {"pools", "Where GPUs are free, and how long jobs wait for them", about_pools()},
      {"cost", "What GPU time cost each team, and what downtime a vendor owes for", about_cost()},
      {"events", "What is sent in, and what could not be used", about_input()}};
  return all;
}

const Question& question_at(std::string_view path) {
  for (const Subject& subject : subjects()) {
    const auto found = std::ranges::find(subject.questions, path, &Question::path);
    if (found != subject.questions.end()) {
      return *found;
    }
  }
  throw std::logic_error("there is no question " + std::string{path});
}

void describe_missing_shards(json::Object& out) {
  out.field_if_present("missing_shards", std::optional<std::vector<int>>{},
                       "The shards that could not be reached, whose clusters are left out");
}

}  // namespace fleetpulse::answers
