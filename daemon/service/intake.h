#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "answers/input/acknowledgement.h"
#include "connectors/formats/decoder.h"

namespace fleetpulse::service {

inline constexpr std::size_t kMaxWaitingBodies = 256;
/// How many bodies may be part read. Each holds its unpacked text in memory.
inline constexpr std::size_t kMaxBodiesAtOnce = 4;
inline constexpr std::size_t kMaxListedErrors = 10'000;
inline constexpr const char* kTooManyBodies = "too many bodies are waiting to be stored; try again";

/// What became of a body of events.
struct Outcome {
  answers::Acknowledgement acknowledgement;
  std::optional<std::string> failure;  ///< Why it may not be durable. Sending it again is safe.

  void count(const Rejection& rejection) {
    ++acknowledgement.rejected;
    if (acknowledgement.errors.size() < kMaxListedErrors) {
      acknowledgement.errors.push_back(rejection);
    }
  }
};

struct Submission {
  std::string body;
  formats::DecodeOptions options;
  std::function<void(Outcome)> done;  ///< Called from any thread. It must not block or throw.
  std::vector<Rejection> rejections;  ///< To store as well: those of an earlier decoding.
  std::string source = "http";        ///< Where `rejections` are said to come from.
};

/// Makes the bodies of `POST /v1/events` durable.
class Intake {
 public:
  virtual ~Intake() = default;

  /// Returns at once; any thread may call it. `done` is called once, unless the daemon ends first.
  virtual void submit(Submission submission) = 0;

  /// Why bodies cannot be accepted now, beyond what the latest publication says.
  virtual std::optional<std::string> problem() const { return std::nullopt; }
};

}  // namespace fleetpulse::service
