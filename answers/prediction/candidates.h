#pragma once

// What throughput and inference look-ups share: a request lists candidates, and its response has a
// ranked option for each.

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "answers/prediction/reply.h"
#include "answers/prediction/request_fields.h"
#include "models/prediction/candidate.h"
#include "models/prediction/training_summary.h"

namespace fleetpulse::answers {

void candidates_schema(json::Definitions& definitions, json::Schema& schema);

inline constexpr RequestField kCandidatesField{
    "candidates", RequestField::Type::kOther,
    "By default, all hardware that is configured or has run; for throughput, the known pools",
    candidates_schema};

/// The hardware that a site has configured or has run on.
class SiteHardware {
 public:
  /// `catalog` outlives this object.
  SiteHardware(prediction::HardwareNames seen, const HardwareCatalog& catalog);

  bool empty() const { return names_.empty(); }

  /// Refuses `field` unless `hardware` is the site's, or built in.
  void require_known(const std::string& hardware, const std::string& field) const;

  /// The request's candidates for `job`. By default they are the site's hardware or, if it has none
  /// yet, all that is built in.
  std::vector<prediction::Candidate> read_candidates(const RequestReader& request,
                                                     const Descriptors& job) const;

 private:
  prediction::HardwareNames names_;
  const HardwareCatalog& catalog_;
};

/// The fields of a candidate that its option repeats. They point into the request, or are null.
struct CandidateEcho {
  const nlohmann::json* id = nullptr;
  const nlohmann::json* cluster = nullptr;
};

/// The `id` and `cluster` of one of the request's candidates. Adds `notes` on its unknown fields.
CandidateEcho echo_candidate(const RequestReader& request, std::size_t candidate,
                             std::vector<std::string>& notes);

/// Pairs `options` with their candidates' echoes, and notes the request's unknown fields in each.
template <class Option>
std::vector<std::pair<Option, CandidateEcho>> with_echoes(std::vector<Option> options,
                                                          const RequestReader& request,
                                                          const RequestForm& form) {
  std::vector<std::string> unknown;
  form.note_unknown_fields(request.object(), unknown);
  std::vector<std::pair<Option, CandidateEcho>> echoed;
  echoed.reserve(options.size());
  for (Option& option : options) {
    option.notes.insert(option.notes.end(), unknown.begin(), unknown.end());
    const CandidateEcho echo = echo_candidate(request, option.candidate, option.notes);
    echoed.emplace_back(std::move(option), echo);
  }
  return echoed;
}

/// Writes a field of a `CandidateEcho` with the JSON type that the request gave it.
void describe_echo(json::Object& out, std::string_view key, const nlohmann::json* given);

/// Writes a positive count that may be fractional. A whole one is written without `.0`.
void describe_fractional_count(json::Object& out, std::string_view key, double count);

/// Answers a body that holds one request, or an array of them with up to `max_options` in all.
/// `respond` gives the sink the response to one request, and returns its number of options.
PredictionReply answer_each_request(
    std::string_view body, std::size_t max_options,
    const std::function<std::size_t(const RequestReader&, json::Sink&)>& respond);

}  // namespace fleetpulse::answers
