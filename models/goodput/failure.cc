#include "models/goodput/failure.h"

#include <string_view>

#include "events/error_details.h"

namespace fleetpulse::goodput {
namespace {

struct ErrorKind {
  std::string_view label;
  /// Whether the first rank to fail points at its node.
  bool implicates_node;
};

constexpr EnumMap<JobError, ErrorKind> kErrorKinds{{{
    {"GPU error", true},
    {"CUDA out of memory", false},
    {"NaN loss", false},
    {"storage error", true},
    {"NCCL error", true},
    {"NCCL timeout", true},
    {"", true},
}}};

void append(std::string& text, std::string_view separator, std::string_view part) {
  if (!part.empty()) {
    text.append(text.empty() ? "" : separator).append(part);
  }
}

}  // namespace

void Failure::add(const JobEvent& event) {
  if (precedence(event.error, event.reason) < precedence(error, detail) ||
      (event.error == error && detail.empty())) {
    error = event.error;
    detail = event.reason;
  }
  if (!event.rank && event.node.empty()) {
    return;
  }
  if (!first_failed) {
    first_failed = event.time;
    rank = event.rank;
    node = event.node;
  } else if (first_failed == event.time && node != event.node) {
    rank.reset();
    node.clear();
  }
}

std::string Failure::reason() const {
  std::string text{kErrorKinds[error].label};
  append(text, ": ", detail);
  std::string first = rank ? "rank " + std::to_string(*rank) : "";
  append(first, " on ", node);
  append(text, "; ", first.empty() ? "" : first + " failed first");
  return text.empty() ? "error" : text;
}

const std::string& Failure::suspect_node() const {
  static const std::string kNoNode;
  const bool is_program_error = detail == kDeviceSideAssert || detail == kHostOutOfMemory;
  return kErrorKinds[error].implicates_node && !is_program_error ? node : kNoNode;
}

}  // namespace fleetpulse::goodput
