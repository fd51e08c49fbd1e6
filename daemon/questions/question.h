#pragma once

// A question is declared once, and becomes a GET route, a command, or both. The command puts it to
// files, a store or a running daemon, and prints the same from each.

#include <string>
#include <string_view>
#include <vector>

#include "daemon/config/config.h"
#include "daemon/http/parameters.h"
#include "daemon/pipeline/snapshot.h"

namespace fleetpulse::predict {
class Service;
}

namespace fleetpulse::questions {

struct Asking {
  const pipeline::Snapshot& snapshot;
  const http::Parameters& parameters;
  const Config& config;
  const predict::Service* predictor = nullptr;  ///< Present in the daemon.
};

/// A query parameter. Its option has hyphens for its underscores.
struct Parameter {
  std::string_view name;
  std::string_view placeholder;
  std::string_view help;
};

struct Question {
  std::string_view path;     ///< Empty for a command alone.
  std::string_view command;  ///< Such as `report` or `plan power`. Empty for a route alone.
  std::string_view summary;
  std::vector<Parameter> parameters;
  /// Gives one line of JSON. Throws an http::Problem that names the parameter at fault.
  std::string (*answer)(const Asking&) = nullptr;
  /// Draws that JSON for people. Needed by a command.
  std::string (*tables)(std::string_view json) = nullptr;
  bool needs_events = true;          ///< Else the command also runs on the configuration alone.
  http::Fields defaults_of_command;  ///< Where those differ from the route's.
  http::Fields defaults_for_people;  ///< Besides those, when it prints neither JSON nor CSV.
};

/// Every question. Each list below is defined in the file of its subject.
const std::vector<Question>& all();

std::vector<Question> about_goodput();
std::vector<Question> about_jobs();
std::vector<Question> about_reliability();
std::vector<Question> about_power();
std::vector<Question> about_share();
std::vector<Question> about_input();
std::vector<Question> about_page();

}  // namespace fleetpulse::questions
