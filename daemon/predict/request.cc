#include "daemon/predict/request.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <vector>

#include "base/nearest_name.h"
#include "events/event.h"
#include "models/accelerators.h"

namespace fleetpulse::predict {
namespace {

using nlohmann::json;
using throughput::Candidate;
using throughput::HardwareNames;

constexpr double kMaxNumber = 1e15;
constexpr std::size_t kMaxTextBytes = 1024;
constexpr std::size_t kMaxFeatures = 256;

/// The fields of one JSON object. As in events, `null` and `""` are absent.
class Fields {
 public:
  Fields(const json& object, std::string path) : object_(object), path_(std::move(path)) {}

  [[noreturn]] void refuse(std::string_view name, const std::string& problem) const {
    throw BadRequest(path_ + std::string{name}, problem);
  }

  const json* find(std::string_view name) const {
    const auto found = object_.find(name);
    const bool is_absent = found == object_.end() || found->is_null() ||
                           (found->is_string() && found->get_ref<const std::string&>().empty());
    return is_absent ? nullptr : &*found;
  }

  void read(std::string_view name, std::string& text) const {
    if (const json* value = find(name)) {
      if (!value->is_string() && !value->is_number()) {
        refuse(name, fmt::format("must be a string, not {}", value->type_name()));
      }
      text = value->is_string() ? value->get<std::string>() : value->dump();
      if (text.size() > kMaxTextBytes) {
        refuse(name, fmt::format("is longer than {} bytes", kMaxTextBytes));
      }
    }
  }

  void read(std::string_view name, std::optional<double>& number) const {
    if (const json* value = find(name)) {
      if (!value->is_number()) {
        refuse(name, fmt::format("must be a number, not {}", value->type_name()));
      }
      number = value->get<double>();
      if (*number < 0 || *number > kMaxNumber) {
        refuse(name, *number < 0 ? "must not be negative" : "is absurdly large");
      }
    }
  }

  void read(std::string_view name, Features& features) const {
    const json* object = find(name);
    if (object == nullptr) {
      return;
    }
    if (!object->is_object() || object->size() > kMaxFeatures) {
      refuse(name,
             fmt::format("must be an object of at most {} numbers and strings", kMaxFeatures));
    }
    const Fields fields{*object, fmt::format("{}{}.", path_, name)};
    for (const auto& [key, value] : object->items()) {
      if (value.is_number()) {
        features[key] = value.get<double>();
      } else if (value.is_boolean()) {
        features[key] = value.dump();
      } else if (fields.find(key) != nullptr) {
        features[key] = fields.text(key);
      }
    }
  }

  /// A job's nodes are not known before it is placed, and play no part.
  void read(std::string_view /*name*/, std::vector<std::string>& /*nodes*/) const {}

  std::string text(std::string_view name) const {
    std::string value;
    read(name, value);
    return value;
  }

  Descriptors descriptors() const {
    Descriptors job;
    for_each_descriptor([&](std::string_view name, auto field) { read(name, job.*field); });
    for (const char* count : {"gpus", "tp", "pp", "dp"}) {
      require_above_zero(count);
    }
    return job;
  }

  void require_above_zero(std::string_view name) const {
    if (const json* value = find(name); value != nullptr && *value == 0) {
      refuse(name, "must be above 0");
    }
  }

 private:
  const json& object_;
  std::string path_;
};

void require_known(const std::string& hardware, const std::string& field,
                   const HardwareNames& fleet, const HardwareCatalog& catalog) {
  if (fleet.contains(fold_case(catalog.canonical(hardware))) ||
      find_accelerator(hardware) != nullptr) {
    return;
  }
  std::vector<std::string_view> known;
  for (const auto& [key, name] : fleet) {
    known.push_back(name);
  }
  // The site's own hardware is the likelier meaning.
  std::optional<std::string> nearest = nearest_name(hardware, known);
  for (const Accelerator& accelerator : builtin_accelerators()) {
    known.push_back(accelerator.name);
  }
  for (const auto& [name, spec] : catalog.specs()) {
    known.insert(known.end(), spec.aliases.begin(), spec.aliases.end());
  }
  nearest = nearest ? nearest : nearest_name(hardware, known);
  constexpr std::size_t kExamples = 12;
  known.resize(kExamples);
  throw BadRequest(
      field, fmt::format("unknown hardware \"{}\"; {}", hardware,
                         nearest ? fmt::format("did you mean \"{}\"?", *nearest)
                                 : fmt::format("known types include {}", fmt::join(known, ", "))));
}

Candidate parse_candidate(const json& value, const std::string& path, const Descriptors& job) {
  if (value.is_string()) {
    return {.differences = {.hardware = value.get<std::string>().substr(0, kMaxTextBytes)}};
  }
  if (!value.is_object()) {
    throw BadRequest(path, "must be a hardware name, or an object with \"hardware\"");
  }
  const Fields fields{value, path + "."};
  Candidate candidate{.differences = fields.descriptors()};
  fields.read("cost_per_gpu_hour", candidate.cost_per_gpu_hour);
  fields.text("id");
  candidate.cluster = fields.text("cluster");
  if (candidate.differences.hardware.empty()) {
    fields.refuse("hardware", "is missing");
  }
  for (const auto& [name, field] :
       {std::pair{"workload", &Descriptors::workload}, std::pair{"unit", &Descriptors::unit}}) {
    if (is_present(candidate.differences.*field) && candidate.differences.*field != job.*field) {
      fields.refuse(name, "cannot differ between candidates; give it once, in the request");
    }
  }
  return candidate;
}

/// The site's hardware; on a site that has none yet, all that is built in.
std::vector<Candidate> default_candidates(const HardwareNames& fleet) {
  std::vector<Candidate> candidates;
  for (const auto& [key, name] : fleet) {
    candidates.push_back({.differences = {.hardware = name}});
  }
  if (candidates.empty()) {
    for (const Accelerator& accelerator : builtin_accelerators()) {
      candidates.push_back({.differences = {.hardware = std::string{accelerator.name}}});
    }
  }
  return candidates;
}

throughput::Objective parse_objective(const Fields& fields) {
  const std::string name = fields.text("objective");
  const auto objective = from_name<throughput::Objective>(name.empty() ? "cost" : name);
  if (!objective) {
    fields.refuse("objective", fmt::format("\"{}\" is not one of {}", name,
                                           fmt::join(kNames<throughput::Objective>, ", ")));
  }
  return *objective;
}

std::vector<Candidate> parse_candidates(const Fields& fields, const std::string& path,
                                        const Descriptors& job, const HardwareNames& fleet,
                                        const HardwareCatalog& catalog) {
  const json* candidates = fields.find("candidates");
  if (candidates == nullptr) {
    return default_candidates(fleet);
  }
  if (!candidates->is_array() || candidates->empty() || candidates->size() > kMaxCandidates) {
    fields.refuse("candidates", fmt::format("must be a list of 1 to {} entries", kMaxCandidates));
  }
  std::vector<Candidate> parsed;
  for (const json& value : *candidates) {
    const std::string field = fmt::format("{}candidates[{}]", path, parsed.size());
    parsed.push_back(parse_candidate(value, field, job));
    require_known(parsed.back().differences.hardware,
                  value.is_object() ? field + ".hardware" : field, fleet, catalog);
  }
  return parsed;
}

Fields fields_of_request(const json& object, const std::string& path) {
  if (!object.is_object()) {
    throw BadRequest(path.substr(0, path.size() - 1),
                     fmt::format("a request must be an object, not {}", object.type_name()));
  }
  return {object, path};
}

double inference::Quantiles::* parse_percentile(const Fields& fields) {
  std::optional<double> percentile = 90;
  fields.read("percentile", percentile);
  if (percentile != 50 && percentile != 90 && percentile != 99) {
    fields.refuse("percentile", "must be 50, 90 or 99");
  }
  if (percentile == 90) {
    return &inference::Quantiles::p90;
  }
  return percentile == 50 ? &inference::Quantiles::p50 : &inference::Quantiles::p99;
}

}  // namespace

HardwareNames with_configured(HardwareNames seen, const HardwareCatalog& catalog) {
  for (const auto& [name, spec] : catalog.specs()) {
    seen.insert_or_assign(fold_case(name), name);
  }
  return seen;
}

throughput::Request parse_request(const json& object, const std::string& path,
                                  const HardwareNames& fleet, const HardwareCatalog& catalog) {
  const Fields fields = fields_of_request(object, path);
  throughput::Request request{.job = fields.descriptors(), .objective = parse_objective(fields)};
  request.cluster = fields.text("cluster");
  request.workload = throughput::workload_key(
      request.job.workload, request.cluster.empty() ? kDefaultCluster : request.cluster,
      fields.text("job"));
  fields.read("deadline_s", request.deadline_s);
  fields.require_above_zero("deadline_s");
  // With no hardware known and no size to rate the built-in types by, only the runtime is left.
  const bool is_only_runtime =
      fleet.empty() && !request.job.params && fields.find("candidates") == nullptr;
  request.candidates = is_only_runtime
                           ? std::vector<Candidate>(1)
                           : parse_candidates(fields, path, request.job, fleet, catalog);
  return request;
}

inference::Request parse_inference_request(const json& object, const std::string& path,
                                           const HardwareNames& fleet,
                                           const HardwareCatalog& catalog) {
  const Fields fields = fields_of_request(object, path);
  inference::Request request{.serving = fields.descriptors(),
                             .judged_at = parse_percentile(fields)};
  for (const char* required : {"model", "prompt_tokens"}) {
    if (fields.find(required) == nullptr) {
      fields.refuse(required, "is missing");
    }
  }
  std::optional<double> prompt_tokens;
  fields.read("prompt_tokens", prompt_tokens);
  request.prompt_tokens = prompt_tokens.value_or(0);
  fields.read("output_tokens", request.output_tokens);
  for (const auto timing : all_values<inference::Timing>()) {
    const std::string name = fmt::format("max_{}", name_of(timing));
    fields.read(name, request.max_s[timing]);
    fields.require_above_zero(name);
  }
  if (!request.serving.hardware.empty() && fields.find("candidates") == nullptr) {
    require_known(request.serving.hardware, path + "hardware", fleet, catalog);
    request.candidates.resize(1);
  } else {
    request.candidates = parse_candidates(fields, path, request.serving, fleet, catalog);
  }
  return request;
}

}  // namespace fleetpulse::predict
