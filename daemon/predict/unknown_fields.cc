#include "daemon/predict/unknown_fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string_view>

#include "base/nearest_name.h"
#include "events/descriptors.h"

namespace fleetpulse::predict {
namespace {

using Names = std::vector<std::string_view>;

constexpr int kMaxNotesPerObject = 3;
constexpr std::size_t kMaxShownBytes = 64;

Names descriptors_and(Names others) {
  for_each_descriptor([&](std::string_view name, auto /*field*/) { others.push_back(name); });
  return others;
}

/// Whether it only says which event the request was copied from.
bool is_of_envelope(std::string_view name) {
  return name == "type" || name == "time" || name == "id" || name == "job" || name == "cluster";
}

void note_unknown(const nlohmann::json& object, const Names& known,
                  std::vector<std::string>& notes) {
  int count = 0;
  for (const auto& [name, value] : object.get_ref<const nlohmann::json::object_t&>()) {
    if (is_of_envelope(name) || std::ranges::find(known, name) != known.end()) {
      continue;
    }
    if (++count > kMaxNotesPerObject) {
      notes.emplace_back("more unknown fields were ignored");
      return;
    }
    const std::optional<std::string> nearest = nearest_name(name, known);
    notes.push_back(fmt::format(R"(the unknown field "{}" was ignored; {})",
                                name.substr(0, kMaxShownBytes),
                                nearest ? fmt::format(R"(did you mean "{}"?)", *nearest)
                                        : R"(descriptors of your own go in "features")"));
  }
}

}  // namespace

UnknownFields::UnknownFields(const nlohmann::json& request, RequestKind kind) {
  static const Names of_throughput =
      descriptors_and({"candidates", "cluster", "deadline_s", "job", "objective"});
  static const Names of_inference =
      descriptors_and({"candidates", "max_latency_s", "max_tpot_s", "max_ttft_s", "output_tokens",
                       "percentile", "prompt_tokens"});
  note_unknown(request, kind == RequestKind::kThroughput ? of_throughput : of_inference, notes_);
  if (const auto list = request.find("candidates"); list != request.end() && list->is_array()) {
    candidates_ = &*list;
  }
}

void UnknownFields::add_notes(std::size_t candidate, std::vector<std::string>& notes) const {
  static const Names of_candidate = descriptors_and({"cluster", "cost_per_gpu_hour", "id"});
  notes.insert(notes.end(), notes_.begin(), notes_.end());
  if (candidates_ != nullptr && candidates_->at(candidate).is_object()) {
    note_unknown(candidates_->at(candidate), of_candidate, notes);
  }
}

}  // namespace fleetpulse::predict
