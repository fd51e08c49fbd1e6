#pragma once

#include <string>
#include <string_view>

namespace fleetpulse::answers {

/// The answer of /v1/jobs, for people.
std::string jobs_table(std::string_view answer_json);

/// The answer of /v1/job, for people: a screen for each job.
std::string job_screens(std::string_view answer_json);

}  // namespace fleetpulse::answers
