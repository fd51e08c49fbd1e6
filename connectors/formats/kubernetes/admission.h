#pragma once

// The AdmissionReview that an API server sends to a mutating webhook, and the one that it expects
// back. The pod's environment and command are not kept, since they hold secrets.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fleetpulse::formats {

/// A JSON object with more fields for the request to `/v1/route`.
inline constexpr std::string_view kRequestAnnotation = "fleetpulse/request";
inline constexpr std::string_view kAdviceAnnotation = "fleetpulse/advice";

/// A new pod whose required node affinity allows several GPU types, and which prefers none.
struct FlexiblePod {
  std::string job;  ///< As events will name it. Empty if the API server has yet to name the pod.
  std::string name_space;
  double gpus = 0;
  std::string label;  ///< The nodes' label that gives their type.
  std::vector<std::string> types;
  std::string request_json;  ///< From kRequestAnnotation.
  bool has_annotations = false;
  bool has_preferences = false;
};

struct Admission {
  std::string uid;
  bool is_dry_run = false;
  std::optional<FlexiblePod> pod;  ///< Absent for anything else, which is to be left alone.
};

/// Absent unless `body` is an AdmissionReview with a request.
std::optional<Admission> read_admission(std::string_view body);

/// What to do to a FlexiblePod. By default, nothing.
struct PodChange {
  std::vector<std::string> preferred_types;
  std::string advice;   ///< For kAdviceAnnotation.
  std::string warning;  ///< For whoever creates the pod.
};

/// The response. It always admits the object.
std::string admission_response(const Admission& admission, const PodChange& change = {});

}  // namespace fleetpulse::formats
