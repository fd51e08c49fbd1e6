#pragma once

#include <cmath>
#include <random>
#include <set>

#include "events/event.h"

namespace fleetpulse {

/// Seeded valid events with awkward text, and with each optional field present half of the time.
class RandomEvents {
 public:
  /// No event is later than `now`.
  RandomEvents(std::uint64_t seed, Time now) : engine_{seed}, now_{now} {}

  std::size_t below(std::size_t bound) { return engine_() % bound; }

  Event event() {
    switch (below(7)) {
      case 4:
        return {name(), gpu_sample()};
      case 3:
        return {name(), job_list()};
      case 0:
        return {name(), node_event(choice<NodeEventType>())};
      case 1:
        return {name(), power_message()};
      case 2:
        return {name(), inference_sample()};
      default:
        return {name(), JobMessage{name(), job_event(choice<JobEventType>())}};
    }
  }

  JobEvent job_event(JobEventType type) {
    using enum JobEventType;
    JobEvent event{.type = type, .time = now_ - duration(), .node = maybe_name()};
    if (type == kResumed || type == kProgress || type == kCheckpoint) {
      event.step = static_cast<std::int64_t>(engine_() >> (11 + below(50)));
    }
    if (type == kCheckpoint || type == kPaused || type == kDegraded) {
      event.duration = duration();
    }
    event.gpus_down = type == kDegraded ? number() : 0;
    event.reason = type == kEnded || type == kPaused ? maybe_name() : "";
    event.throughput = type == kEnded || type == kProgress ? maybe(number()) : std::nullopt;
    event.gpu_util = type == kProgress ? maybe(1 / (1 + number())) : std::nullopt;
    if (type == kEnded) {
      event.state = choice<EndState>();
      event.started = maybe(event.time - duration());
      event.submitted = maybe(event.time - duration());
    }
    if (type == kStarted) {
      event.submitted = maybe(event.time - duration());
    } else if (type == kSubmitted) {
      event.pod = maybe_name();
    }
    event.world_size = type == kResumed ? static_cast<std::int32_t>(below(3)) : 0;
    if (type == kError) {
      event.error = choice<JobError>();
      event.rank = maybe(static_cast<std::int32_t>(below(64)));
      event.reason = maybe_name();
    }
    if (type == kPodStarted) {
      event.pod = name();
      event.step = static_cast<std::int64_t>(below(3));
    } else if (type == kPodEnded) {
      event.pod = name();
      event.state = choice<EndState>();
    }
    if (below(2) == 0) {
      event.descriptors = std::make_shared<Descriptors>(descriptors());
    }
    return event;
  }

  NodeEvent node_event(NodeEventType type) {
    NodeEvent event{.type = type, .time = now_ - duration(), .node = name()};
    switch (type) {
      case NodeEventType::kFault:
        event.xid = maybe(static_cast<std::int64_t>(below(200)));
        event.severity = maybe(choice<Severity>());
        event.recovery_action = maybe(choice<RecoveryAction>());
        fill(event.message, event.hardware, event.rack);
        [[fallthrough]];
      case NodeEventType::kRepaired:
        event.category = maybe(choice<FaultCategory>());
        fill(event.gpu, event.check);
        break;
      case NodeEventType::kState:
        event.state = choice<NodeState>();
        fill(event.reason, event.gpus, event.hardware, event.driver, event.firmware);
        break;
      case NodeEventType::kMaintenance:
        event.kind = name();
        event.duration = duration();
        fill(event.pod);
        break;
      case NodeEventType::kLastXid:
        event.xid = below(200);
        fill(event.gpu);
        break;
    }
    return event;
  }

  JobList job_list() {
    JobList list{now_ - duration(), maybe_name(), maybe_name()};
    for (std::size_t count = below(4); count > 0; --count) {
      list.jobs.push_back({name(), choice<ListedState>(), maybe_name(), maybe_name()});
    }
    return list;
  }

  PowerReading power_reading() {
    const double watts = number();
    return {now_ - duration(), watts, maybe(watts + 1), maybe(number())};
  }

  PowerMessage power_message() {
    PowerMessage message{name(), power_reading(), maybe_name()};
    message.parent = message.parent == message.board ? "" : message.parent;
    return message;
  }

  InferenceSample inference_sample() {
    InferenceSample sample{.time = now_ - duration(),
                           .serving = {.hardware = name(), .model = name()},
                           .prompt_tokens = number(),
                           .output_tokens = number(),
                           .latency_s = number()};
    Descriptors& serving = sample.serving;
    fill(sample.id, sample.ttft_s, sample.tpot_s, serving.tp, serving.batch_size, serving.params,
         serving.precision, serving.features);
    return sample;
  }

  GpuSample gpu_sample() {
    GpuSample sample{.time = now_ - duration(),
                     .node = name(),
                     .gpu = name(),
                     .util = maybe(1 / (1 + number())),
                     .tensor_active = maybe(1 / (1 + number())),
                     .memory_bytes = number(),
                     .watts = maybe(number() / 100)};
    fill(sample.energy_joules, sample.job, sample.pod, sample.hardware);
    return sample;
  }

  Descriptors descriptors() {
    Descriptors result;
    for_each_descriptor([&](std::string_view, auto member) { fill(result.*member); });
    result.kind = below(2) == 0 ? "batch" : "debug";
    result.gpu_indices = names("", "0-3,63", "gx01:1;gx02:0,2")[below(3)];
    return result;
  }

 private:
  std::string name() {
    constexpr auto kPieces =
        names("a", "Z", "7", " ", "\"", "\\", "\n", "\x01", "{", "}", ",", ":", "é", "😀", "null");
    std::string text;
    for (std::size_t pieces = 1 + below(4); pieces > 0; --pieces) {
      text += kPieces[below(kPieces.size())];
    }
    return text;
  }

  std::string maybe_name() { return below(2) == 0 ? name() : ""; }
  Duration duration() { return Duration{below(1'000'000'000)}; }

  double number() {
    const auto whole = static_cast<double>(1 + below(1'000'000));
    return below(2) == 0 ? whole : whole / std::pow(7.0, below(12));
  }

  template <class Enum>
  Enum choice() {
    return static_cast<Enum>(below(kCount<Enum>));
  }

  template <class Value>
  std::optional<Value> maybe(Value value) {
    return below(2) == 0 ? std::optional{value} : std::nullopt;
  }

  void fill_one(std::string& text) { text = maybe_name(); }
  void fill_one(std::optional<double>& value) { value = maybe(number()); }

  void fill_one(std::vector<std::string>& nodes) {
    const std::set<std::string> distinct{name(), name(), name()};
    nodes.assign(distinct.begin(), distinct.end());
    nodes.resize(below(nodes.size() + 1));
  }

  void fill_one(Features& features) {
    for (std::size_t count = below(3); count > 0; --count) {
      features[below(2) == 0 ? "shared" : name()] =
          below(2) == 0 ? FeatureValue{name()} : FeatureValue{-number()};
    }
  }

  template <class... Values>
  void fill(Values&... values) {
    (fill_one(values), ...);
  }

  std::mt19937_64 engine_;
  Time now_;
};

}  // namespace fleetpulse
