#include "connectors/formats/encoder.h"

#include <absl/strings/str_join.h>

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "connectors/formats/record.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

using enum Field;

/// Appends members to an object that already has one. Absent values are left out.
class MemberWriter {
 public:
  explicit MemberWriter(std::string& out) : out_{out} {}

  template <class Content>
  void add(std::string_view name, const Content& content) {
    if constexpr (requires { content.has_value(); } || requires { content.empty(); }) {
      if (!is_present(content)) {
        return;
      }
    }
    out_.append(",\"").append(name).append("\":");
    write(content);
  }

  template <class Content>
  void add(Field field, const Content& content) {
    add(name_of(field), content);
  }

  void add(const Descriptors& descriptors) {
    for_each_descriptor(
        [&](std::string_view name, auto member) { add(name, descriptors.*member); });
  }

  /// Even when there are none, which is news.
  void add(const std::vector<ListedJob>& jobs) {
    out_ += R"(,"jobs":[)";
    for (const ListedJob& entry : jobs) {
      out_ += &entry == jobs.data() ? "" : ",";
      write(entry);
    }
    out_ += ']';
  }

 private:
  template <class Number>
  void write_digits(Number number) {
    std::array<char, 32> digits;
    const char* end = std::to_chars(digits.begin(), digits.end(), number).ptr;
    out_.append(digits.data(), end - digits.data());
  }

  void write(std::string_view text) { append_quoted(text, out_); }
  void write(const std::string& text) { append_quoted(text, out_); }
  void write(std::int64_t number) { write_digits(number); }
  void write(Time time) { write(time.time_since_epoch()); }

  void write(double number) {
    // Whole numbers are spelled out: 3000000, not 3e+06.
    if (std::abs(number) <= static_cast<double>(kMaxStep) && number == std::trunc(number)) {
      write_digits(static_cast<std::int64_t>(number));
    } else {
      write_digits(number);
    }
  }

  /// As seconds.
  void write(Duration duration) {
    if (duration < Duration::zero()) {
      out_ += '-';
    }
    const std::int64_t milliseconds = std::abs(duration.count());
    write_digits(milliseconds / 1000);
    if (milliseconds % 1000 != 0) {
      write_digits(1000 + milliseconds % 1000);
      out_[out_.size() - 4] = '.';  // Over the 1 that kept the leading zeros.
    }
  }

  template <class Enum>
    requires std::is_enum_v<Enum>
  void write(Enum value) {
    write(name_of(value));
  }

  template <class Content>
  void write(const std::optional<Content>& content) {
    write(*content);
  }

  void write(const std::vector<std::string>& names) {
    char before = '[';
    for (const std::string& name : names) {
      out_ += std::exchange(before, ',');
      write(name);
    }
    out_ += ']';
  }

  void write(const ListedJob& entry) {
    if (entry == ListedJob{entry.job}) {
      write(entry.job);
      return;
    }
    out_ += R"({"job":)";
    write(entry.job);
    add(kState, entry.state);
    add(kPod, entry.pod);
    add(kReason, entry.reason);
    out_ += '}';
  }

  void write(const Features& features) {
    char before = '{';
    for (const auto& [name, value] : features) {
      out_ += std::exchange(before, ',');
      write(name);
      out_ += ':';
      std::visit([this](const auto& content) { write(content); }, value);
    }
    out_ += '}';
  }

  std::string& out_;
};

void add_body(const JobMessage& message, MemberWriter& members) {
  using enum JobEventType;
  const JobEvent& event = message.event;
  members.add(kJob, message.job);
  members.add(kPod, event.pod);
  if (event.type == kPodStarted) {
    members.add(kRestart, event.step);
  }
  if (event.type == kEnded || event.type == kPodEnded) {
    members.add(kState, event.state);
  }
  if (event.type == kResumed || event.type == kProgress || event.type == kCheckpoint) {
    members.add(kStep, event.step);
  }
  if (event.type == JobEventType::kError) {
    members.add(Field::kError, event.error);
    members.add(kRank, std::optional<std::int64_t>{event.rank});
  }
  if (event.world_size > 0) {
    members.add(kWorldSize, std::int64_t{event.world_size});
  }
  if (event.type == kDegraded) {
    members.add(kGpusDown, event.gpus_down);
  }
  if (event.type == kCheckpoint || event.type == kPaused || event.type == kDegraded) {
    members.add(kDuration, event.duration);
  }
  members.add(Field::kSubmitted, event.submitted);
  members.add(Field::kStarted, event.started);
  members.add(kThroughput, event.throughput);
  members.add(kGpuUtil, event.gpu_util);
  members.add(kNode, event.node);
  members.add(kReason, event.reason);
  if (event.descriptors) {
    members.add(*event.descriptors);
  }
}

void add_body(const NodeEvent& event, MemberWriter& members) {
  members.add(kNode, event.node);
  members.add(kPod, event.pod);
  if (event.type == NodeEventType::kState) {
    members.add(kState, event.state);
  }
  if (event.type == NodeEventType::kMaintenance) {
    members.add(kKind, event.kind);
    members.add(kDuration, event.duration);
  }
  members.add(kGpu, event.gpu);
  members.add(kXid, event.xid);
  members.add(kCategory, event.category);
  members.add(kSeverity, event.severity);
  members.add(kRecoveryAction, event.recovery_action);
  members.add(kCheck, event.check);
  members.add(kMessage, event.message);
  members.add(kReason, event.reason);
  members.add(kHardware, event.hardware);
  members.add(kRack, event.rack);
  members.add(kGpus, event.gpus);
  members.add(kDriver, event.driver);
  members.add(kFirmware, event.firmware);
}

void add_body(const PowerMessage& message, MemberWriter& members) {
  members.add(kBoard, message.board);
  members.add(kWatts, message.reading.watts);
  members.add(kLimitWatts, message.reading.limit_watts);
  members.add(kGpus, message.reading.gpus);
  members.add(kParent, message.parent);
}

void add_body(const JobList& list, MemberWriter& members) {
  members.add(kScheduler, list.scheduler);
  members.add(kCovers, list.covers);
  members.add(list.jobs);
}

void add_body(const InferenceSample& sample, MemberWriter& members) {
  members.add(kId, sample.id);
  members.add(sample.serving);
  members.add(kPromptTokens, sample.prompt_tokens);
  members.add(kOutputTokens, sample.output_tokens);
  members.add(kTtft, sample.ttft_s);
  members.add(kTpot, sample.tpot_s);
  members.add(kLatency, sample.latency_s);
}

}  // namespace

void append_json(const Event& event, std::string& out) {
  out.append(R"({"type":")").append(kEventTypes[type_index_of(event)]) += '"';
  MemberWriter members{out};
  members.add(kTime, time_of(event));
  if (event.cluster != kDefaultCluster || event.says_default) {
    members.add(kCluster, event.cluster);
  }
  members.add(kFullNodeNames, absl::StrJoin(event.full_node_names, ","));
  std::visit([&](const auto& body) { add_body(body, members); }, event.body);
  out += '}';
}

}  // namespace fleetpulse::formats
