#pragma once

#include <optional>
#include <string>
#include <vector>

#include "answers/activity/usage.h"
#include "answers/json_values.h"
#include "answers/text.h"
#include "base/json/object.h"

namespace fleetpulse::answers {

/// Names `activity`, `energy_kwh` and `energy`, of GPU time that came to `allocated`.
void describe_usage(json::Object& out, const activity::Usage& usage, goodput::GpuTime allocated);

/// Names `unheld` and `unattributed`.
void describe_spare_usage(json::Object& out, const SpareUsage& spare);

void describe_gpu_name(json::Object& out, const activity::GpuName& gpu);

// These draw an object that has the keys above. Each is empty where there are no samples.

std::string activity_phrase(const Json& figures);
std::string energy_phrase(const Json& figures);
/// Adds those two, and the GPUs that were no job's, to a table of headlines.
void add_activity_rows(const Json& figures, Table& table);

/// Of a job or straggler: the GPU that differs from the rest in its hang, if one does.
std::string suspect_phrase(const Json& job);

/// "gx01: 4, 5; gx02: 0", from an array of GPUs by node, cut short if it is long.
std::string gpus_phrase(const Json& gpus);

}  // namespace fleetpulse::answers
