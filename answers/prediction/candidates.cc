#include "answers/prediction/candidates.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <variant>

#include "base/json/writer.h"
#include "base/nearest_name.h"
#include "models/accelerators.h"

namespace fleetpulse::answers {
namespace {

using prediction::Candidate;

constexpr std::size_t kMaxCandidates = 1000;

constexpr RequestField kCandidateCluster{"cluster"};
constexpr RequestField kCandidateCost{"cost_per_gpu_hour", RequestField::Type::kAmount};
constexpr RequestField kCandidateId{"id", RequestField::Type::kText, "Echoed in its option"};

const RequestForm& candidate_form() {
  static const RequestForm form{
      .name = "Candidate",
      .fields = {kCandidateCluster, kCandidateCost, kCandidateId},
      .required = {"hardware"},
      .about = "Hardware, and whatever else differs from the request but `workload` and `unit`"};
  return form;
}

Candidate read_candidate(const nlohmann::json& value, const std::string& path,
                         const Descriptors& job) {
  if (value.is_string()) {
    return {.differences = {.hardware =
                                value.get<std::string>().substr(0, RequestField::kMaxTextBytes)}};
  }
  if (!value.is_object()) {
    throw BadPredictionRequest(path, "must be a hardware name, or an object with \"hardware\"");
  }
  const RequestReader reader{value, path + "."};
  Candidate candidate{reader.descriptors(), reader.number(kCandidateCost)};
  reader.text(kCandidateId);  // Only checked here; `echo_candidate` takes it as it was given.
  candidate.cluster = reader.text(kCandidateCluster);
  reader.require(candidate_form());
  for (const auto& [name, field] :
       {std::pair{"workload", &Descriptors::workload}, std::pair{"unit", &Descriptors::unit}}) {
    if (is_present(candidate.differences.*field) && candidate.differences.*field != job.*field) {
      reader.refuse(name, "cannot differ between candidates; give it once, in the request");
    }
  }
  return candidate;
}

std::vector<Candidate> default_candidates(const prediction::HardwareNames& fleet) {
  std::vector<Candidate> candidates;
  candidates.reserve(fleet.size());
  for (const auto& [key, name] : fleet) {
    candidates.emplace_back().differences.hardware = name;
  }
  if (candidates.empty()) {
    for (const Accelerator& accelerator : builtin_accelerators()) {
      candidates.push_back({.differences = {.hardware = std::string{accelerator.name}}});
    }
  }
  return candidates;
}

nlohmann::json parse_body(std::string_view body) {
  try {
    return nlohmann::json::parse(body);
  } catch (const nlohmann::json::parse_error& error) {
    throw BadPredictionRequest(
        "", fmt::format("the request is not valid JSON (at byte {})", error.byte));
  } catch (const nlohmann::json::out_of_range&) {
    throw BadPredictionRequest("", "the request holds a number that is too large");
  }
}

}  // namespace

void candidates_schema(json::Definitions& definitions, json::Schema& schema) {
  const json::Schema hardware{{"type", "string"},
                              {"minLength", 1},
                              {"description", "A type that is built in, configured or has run"}};
  schema = {
      {"type", "array"},
      {"items", {{"anyOf", json::Schema::array({hardware, candidate_form().schema(definitions)})}}},
      {"minItems", 1},
      {"maxItems", kMaxCandidates}};
}

SiteHardware::SiteHardware(prediction::HardwareNames seen, const HardwareCatalog& catalog)
    : names_(std::move(seen)), catalog_(catalog) {
  for (const auto& [name, spec] : catalog.specs()) {
    names_.insert_or_assign(fold_case(name), name);
  }
  for (const auto& [name, prices] : catalog.dated_prices()) {
    names_.try_emplace(name, name);
  }
}

void SiteHardware::require_known(const std::string& hardware, const std::string& field) const {
  if (names_.contains(fold_case(catalog_.canonical(hardware))) ||
      find_accelerator(hardware) != nullptr) {
    return;
  }
  std::vector<std::string_view> known;
  for (const auto& [key, name] : names_) {
    known.push_back(name);
  }
  // A misspelt name more likely means the site's hardware, so suggest that before built-in types.
  std::optional<std::string> nearest = nearest_name(hardware, known);
  for (const Accelerator& accelerator : builtin_accelerators()) {
    known.push_back(accelerator.name);
  }
  for (const auto& [name, spec] : catalog_.specs()) {
    known.insert(known.end(), spec.aliases.begin(), spec.aliases.end());
  }
  nearest = nearest ? nearest : nearest_name(hardware, known);
  constexpr std::size_t kExamples = 12;
  known.resize(kExamples);
  throw BadPredictionRequest(
      field, fmt::format("unknown hardware \"{}\"; {}", hardware,
                         nearest ? fmt::format("did you mean \"{}\"?", *nearest)
                                 : fmt::format("known types include {}", fmt::join(known, ", "))));
}

std::vector<Candidate> SiteHardware::read_candidates(const RequestReader& request,
                                                     const Descriptors& job) const {
  const nlohmann::json* given = request.find(kCandidatesField.name);
  if (given == nullptr) {
    return default_candidates(names_);
  }
  if (!given->is_array() || given->empty() || given->size() > kMaxCandidates) {
    request.refuse(kCandidatesField.name,
                   fmt::format("must be a list of 1 to {} entries", kMaxCandidates));
  }
  std::vector<Candidate> candidates;
  candidates.reserve(given->size());
  for (const nlohmann::json& value : *given) {
    const std::string field = fmt::format("{}candidates[{}]", request.path(), candidates.size());
    candidates.push_back(read_candidate(value, field, job));
    require_known(candidates.back().differences.hardware,
                  value.is_object() ? field + ".hardware" : field);
  }
  return candidates;
}

CandidateEcho echo_candidate(const RequestReader& request, std::size_t candidate,
                             std::vector<std::string>& notes) {
  const nlohmann::json* list = request.find(kCandidatesField.name);
  if (list == nullptr || !list->at(candidate).is_object()) {
    return {};
  }
  const nlohmann::json& given = list->at(candidate);
  candidate_form().note_unknown_fields(given, notes);
  const auto value_of = [&](const RequestField& field) {
    const auto found = given.find(field.name);
    return found == given.end() ? nullptr : &*found;
  };
  return {value_of(kCandidateId), value_of(kCandidateCluster)};
}

// The schema is derived by calling this with null, so the `else` branch must allow every type.
void describe_echo(json::Object& out, std::string_view key, const nlohmann::json* given) {
  std::variant<std::string_view, double, std::monostate> value = std::monostate{};
  if (given != nullptr && given->is_string()) {
    value = given->get_ref<const std::string&>();
  } else if (given != nullptr && given->is_number()) {
    value = given->get<double>();
  }
  if (given != nullptr && given->is_number_integer() &&
      (!given->is_number_unsigned() || std::in_range<std::int64_t>(given->get<std::uint64_t>()))) {
    out.field(key, given->get<std::int64_t>());
  } else {
    out.field(key, value, "As the candidate gave it");
  }
}

// The schema is derived by calling this with 0, which takes the `else` branch and gives "number".
void describe_fractional_count(json::Object& out, std::string_view key, double count) {
  const auto whole = static_cast<std::int64_t>(std::min(count, 1e15));
  if (whole > 0 && static_cast<double>(whole) == count) {
    out.field(key, whole);
  } else {
    out.field(key, count);
  }
}

PredictionReply answer_each_request(
    std::string_view body, std::size_t max_options,
    const std::function<std::size_t(const RequestReader&, json::Sink&)>& respond) {
  const auto answer_all = [&](const nlohmann::json& requests, json::Sink& sink) {
    const auto answer_one = [&](const nlohmann::json& request, const std::string& place) {
      if (!request.is_object()) {
        throw BadPredictionRequest(
            place, fmt::format("a request must be an object, not {}", request.type_name()));
      }
      return respond({request, place.empty() ? place : place + '.'}, sink);
    };
    if (!requests.is_array()) {
      answer_one(requests, "");
      return;
    }
    sink.begin_array();
    for (std::size_t index = 0, options = 0; index < requests.size(); ++index) {
      options += answer_one(requests[index], fmt::format("[{}]", index));
      if (options > max_options) {
        throw BadPredictionRequest(
            "", fmt::format("the requests hold more than {} candidates in all; split them",
                            max_options));
      }
    }
    sink.end_array();
  };
  try {
    PredictionReply reply{.ok = true};
    json::append(reply.body, [&](json::Sink& sink) { answer_all(parse_body(body), sink); });
    return reply;
  } catch (const BadPredictionRequest& error) {
    return {.body = error.what(), .field = error.field()};
  }
}

}  // namespace fleetpulse::answers
