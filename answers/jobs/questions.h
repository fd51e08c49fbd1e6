#pragma once

#include "answers/jobs/jobs.h"
#include "answers/question.h"

namespace fleetpulse::answers {

Question clusters_question();
Question job_timeline_question();
Question jobs_question();
Question job_question();
Question job_anywhere_question();
Question waste_question();

/// The answer of /v1/jobs/{cluster}/{job}.
void describe_job(json::Object& out, const JobDetail& job);

}  // namespace fleetpulse::answers
