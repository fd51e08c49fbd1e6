#include "connectors/formats/kubernetes/admission.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "connectors/formats/kubernetes/pod_gpus.h"
#include "connectors/formats/kubernetes/pod_labels.h"

namespace fleetpulse::formats {
namespace {

constexpr std::string_view kHostLabel = "kubernetes.io/hostname";
constexpr const char* kPreferredTerms = "preferredDuringSchedulingIgnoredDuringExecution";

using TypeSet = std::set<std::string_view>;

bool term_mentions(JsonValue term, std::string_view label) {
  return std::ranges::any_of(term["matchExpressions"].elements(),
                             [&](JsonValue each) { return each["key"].text() == label; });
}

/// The values of `label` that one term allows. Absent unless it lists them.
std::optional<TypeSet> types_of_term(JsonValue term, std::string_view label) {
  std::optional<TypeSet> allowed;
  TypeSet excluded;
  for (const JsonValue expression : term["matchExpressions"].elements()) {
    if (expression["key"].text() != label) {
      continue;
    }
    TypeSet values;
    for (const JsonValue value : expression["values"].elements()) {
      values.insert(value.text());
    }
    if (expression["operator"].text() == "In") {
      std::erase_if(values, [&](auto value) { return allowed && !allowed->contains(value); });
      allowed = std::move(values);
    } else if (expression["operator"].text() == "NotIn") {
      excluded.merge(values);
    }
  }
  if (allowed) {
    std::erase_if(*allowed, [&](auto value) { return excluded.contains(value); });
  }
  return allowed;
}

/// Empty unless every term lists its types and names no node.
TypeSet types_allowed(JsonValue affinity, std::string_view label) {
  TypeSet all;
  for (const JsonValue term :
       affinity["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"].elements()) {
    std::optional<TypeSet> types = types_of_term(term, label);
    if (!types || term["matchFields"]) {
      return {};
    }
    all.merge(*types);
  }
  return all;
}

bool has_chosen(JsonValue spec, std::string_view label) {
  const auto is_about_type = [&](JsonValue each) {
    return term_mentions(each["preference"], label);
  };
  return !spec["nodeName"].text().empty() || spec["nodeSelector"].first_of({label, kHostLabel}) ||
         std::ranges::any_of(spec["affinity"]["nodeAffinity"][kPreferredTerms].elements(),
                             is_about_type);
}

std::optional<FlexiblePod> read_flexible_pod(JsonValue pod, std::string_view name_space) {
  const JsonValue metadata = pod["metadata"];
  const JsonValue affinity = pod["spec"]["affinity"]["nodeAffinity"];
  for (const std::string_view label : kGpuTypeLabels) {
    const TypeSet types = types_allowed(affinity, label);
    const double gpus = types.size() > 1 ? gpus_of_pod(pod, {}).amount.count : 0;
    if (gpus > 0 && !has_chosen(pod["spec"], label)) {
      return FlexiblePod{
          .job = job_of_pod(name_space, metadata["name"].text(), metadata["labels"],
                            metadata["annotations"]),
          .name_space = std::string{name_space},
          .gpus = gpus,
          .label = std::string{label},
          .types = std::vector<std::string>(types.begin(), types.end()),
          .request_json = std::string{metadata["annotations"][kRequestAnnotation].text()},
          .has_annotations = metadata["annotations"].is_object(),
          .has_preferences = affinity[kPreferredTerms].is_array()};
    }
  }
  return std::nullopt;
}

/// A preference, since a requirement could strand a pod whose zone, volumes or tolerations rule the
/// chosen type out.
nlohmann::json patch_for(const FlexiblePod& pod, const PodChange& change) {
  using nlohmann::json;
  json patch = json::array();
  const auto add = [&](const std::string& path, const json& value) {
    patch.push_back({{"op", "add"}, {"path", path}, {"value", value}});
  };
  if (!change.advice.empty()) {
    if (!pod.has_annotations) {
      add("/metadata/annotations", json::object());
    }
    add("/metadata/annotations/" +
            absl::StrReplaceAll(std::string{kAdviceAnnotation}, {{"/", "~1"}}),
        change.advice);
  }
  if (!change.preferred_types.empty()) {
    const std::string terms = std::string{"/spec/affinity/nodeAffinity/"} + kPreferredTerms;
    if (!pod.has_preferences) {
      add(terms, json::array());
    }
    const json expression{
        {"key", pod.label}, {"operator", "In"}, {"values", change.preferred_types}};
    constexpr int kGreatestWeight = 100;
    add(terms + "/-", {{"weight", kGreatestWeight},
                       {"preference", {{"matchExpressions", json::array({expression})}}}});
  }
  return patch;
}

std::string dumped(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::optional<Admission> read_admission(std::string_view body) {
  JsonDocument document;
  const JsonValue request = document.parse(body).value_or(JsonValue{})["request"];
  if (request["uid"].text().empty()) {
    return std::nullopt;
  }
  Admission admission{std::string{request["uid"].text()},
                      request["dryRun"].boolean().value_or(false)};
  if (request["operation"].text() == "CREATE" && request["kind"]["kind"].text() == "Pod") {
    admission.pod = read_flexible_pod(request["object"], request["namespace"].text());
  }
  return admission;
}

std::string admission_response(const Admission& admission, const PodChange& change) {
  nlohmann::json response{{"uid", admission.uid}, {"allowed", true}};
  if (admission.pod && (!change.advice.empty() || !change.preferred_types.empty())) {
    response["patchType"] = "JSONPatch";
    response["patch"] = absl::Base64Escape(dumped(patch_for(*admission.pod, change)));
  }
  if (!change.warning.empty()) {
    response["warnings"].push_back(change.warning);
  }
  return dumped({{"apiVersion", "admission.k8s.io/v1"},
                 {"kind", "AdmissionReview"},
                 {"response", response}}) +
         '\n';
}

}  // namespace fleetpulse::formats
