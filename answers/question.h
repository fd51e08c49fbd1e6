#pragma once

// A question is declared once, and becomes a GET route, a command, or both, with its entry in the
// OpenAPI description. The command puts it to files, a store or a running daemon, and prints the
// same from each. reliability/stragglers_question.cc is a short example.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/http/parameter.h"
#include "base/json/parts.h"
#include "base/json/schema.h"
#include "base/json/writer.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// One asking of a question.
struct Asking {
  const state::Snapshot& snapshot;
  const http::Parameters& parameters;
  /// If set, it is given the start of a long answer in parts, and `as_json` returns the rest.
  json::PartSender send_part;
};

/// Names `missing_shards` for the schema. A sharded daemon adds that key to any finished answer.
void describe_missing_shards(json::Object& out);

/// How a question is answered.
struct Answer {
  Answer() = default;

  /// `work_out` throws an http::Problem that names the parameter at fault. `describe` names the
  /// fields of its result, as base/json/object.h explains.
  template <class Result>
  Answer(Result (*work_out)(const Asking&), void (*describe)(json::Object&, const Result&))
      : as_json([=](const Asking& asking) {
          const Result result = work_out(asking);
          return json::line_in_parts([&](json::Sink& sink) { json::put(sink, result, describe); },
                                     asking.send_part);
        }),
        shape(json::shape_of<Result>([=](json::Object& out, const Result& result) {
          describe(out, result);
          describe_missing_shards(out);
        })) {}

  std::function<std::string(const Asking&)> as_json;
  json::Shape shape;
};

struct Question {
  std::string_view name;     ///< Of the operation in generated clients, such as `get_report`.
  std::string_view path;     ///< Empty for a command alone.
  std::string_view command;  ///< Such as `report` or `plan power`. Empty for a route alone.
  std::string_view summary;
  std::vector<http::Parameter> parameters;  ///< An option has hyphens for their underscores.
  Answer answer;
  /// Draws the answer's JSON for people. Needed by a command.
  std::string (*tables)(std::string_view json) = nullptr;
  bool needs_events = true;          ///< Else the command also runs on the configuration alone.
  http::Fields defaults_of_command;  ///< Where those differ from the route's.
  http::Fields defaults_for_people;  ///< Besides those, when it prints neither JSON nor CSV.
  std::string_view csv_table;        ///< What `--csv` prints by default, if not the first table.
  bool is_quick = false;  ///< It reads little, such as one job, and never waits behind a report.
};

struct Subject {
  std::string_view name;
  std::string_view summary;
  std::vector<Question> questions;
};

/// Every question, by subject.
const std::vector<Subject>& subjects();

/// Throws std::logic_error if no question has this route.
const Question& question_at(std::string_view path);

// Each is defined in its folder's questions.cc.
std::vector<Question> about_goodput();
std::vector<Question> about_jobs();
std::vector<Question> about_activity();
std::vector<Question> about_reliability();
std::vector<Question> about_power();
std::vector<Question> about_share();
std::vector<Question> about_pools();
std::vector<Question> about_cost();
std::vector<Question> about_input();

}  // namespace fleetpulse::answers
