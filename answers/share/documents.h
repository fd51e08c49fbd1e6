#pragma once

// The documents about fair share, and their tables for people.

#include <string>
#include <string_view>
#include <vector>

#include "answers/parameters.h"
#include "answers/share/queue.h"
#include "answers/share/share.h"
#include "answers/share/trace.h"
#include "models/share/outcome.h"

namespace fleetpulse::answers {

/// What was replayed.
struct ReplaySetup {
  std::string cluster;
  share::Policy policy{};
  Runtimes runtimes{};
  double gpus = 0;
  std::vector<std::string> notes;
};

std::string note_on_teams_left_out(std::size_t teams);

std::string share_json(const Dateline& when, const ShareReport& report,
                       const ShareSettings& settings);
std::string queue_json(const Dateline& when, const QueueAdvice& advice);
std::string replay_json(const ReplaySetup& setup, const share::Outcome& outcome);

std::string share_tables(std::string_view json);
std::string queue_tables(std::string_view json);
std::string replay_tables(std::string_view json);

}  // namespace fleetpulse::answers
