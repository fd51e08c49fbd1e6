#include "tests/support/untidy_events.h"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "tests/support/driver.h"

namespace fleetpulse::state {
namespace {

using enum JobEventType;

class Generator {
 public:
  explicit Generator(std::mt19937_64& random) : random_(random) {}

  std::vector<Event> generate() && {
    for (const char* job : {"a", "b", "c"}) {
      add_job(job);
    }
    for (int count = below(200); count > 0; --count) {
      add_node_event();
      add_power_reading();
    }
    std::ranges::stable_sort(events_, {}, time_of);
    return std::move(events_);
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
  bool one_in(int odds) { return below(odds) == 0; }

  template <class Value>
  Value any(std::initializer_list<Value> values) {
    return values.begin()[below(static_cast<int>(values.size()))];
  }

  Duration seconds(std::initializer_list<int> choices) {
    return std::chrono::seconds{any(choices)};
  }
  std::string node() { return any({"n1", "n2", "n3"}); }

  /// Near a job's event, where it can matter.
  Time eventful_time() {
    return time_of(events_[below(static_cast<int>(events_.size()))]) +
           seconds({-60, 0, 0, 30, 300});
  }

  std::shared_ptr<const Descriptors> descriptors() {
    Descriptors stated;
    stated.gpus = any<std::optional<double>>({{}, 0, 0.5, 8, 8, 60});
    stated.hardware = any({"", "a100", "h100"});
    stated.team = any({"", "", "x", "x/y"});
    stated.run = any({"", "r", "r", "s"});
    stated.batch_size = any<std::optional<double>>({{}, 32});
    stated.total_steps = any<std::optional<double>>({{}, {}, 200, 5000});
    stated.time_limit_s = any<std::optional<double>>({{}, 3600});
    stated.nodes = any<std::vector<std::string>>({{}, {"n1"}, {"n1", "n2"}, {"n3"}});
    return std::make_shared<const Descriptors>(std::move(stated));
  }

  void add_job(const std::string& job) {
    const int calm = any({6, 25, 150});  // The odds against anything but progress.
    const bool has_pods = one_in(3);
    Time time = kOrigin + kHour * 12;
    Time started = time;
    std::int64_t step = 0;
    for (int count = 20 + below(350); count > 0; --count) {
      time += one_in(calm) ? seconds({0, 0, 0, 30, 700, 4000}) : seconds({20, 60, 60, 90});
      time += one_in(400) ? 2 * kDay : Duration::zero();  // Past the time limit.
      JobEvent event{.time = time};
      if (one_in(calm / 3)) {
        event.type = any({kCheckpoint, kCheckpoint, kDegraded, kEnded, kEnded, kPaused, kResumed,
                          kResumed, kStarted, kSubmitted, kError});
      }
      if (has_pods && one_in(calm / 3)) {
        event.type = any({kPodStarted, kPodEnded});
        event.pod = any({"p", "q"});
      }
      fill(event, step, started);
      if (event.type == kPodStarted || events_.size() % 400 == 0 || event.type == kStarted ||
          one_in(2 * calm)) {
        event.descriptors = descriptors();
      }
      events_.push_back({.body = JobMessage{job, event}});
      if (one_in(calm)) {
        fill(event, step, started);
        event.descriptors = one_in(3) ? descriptors() : nullptr;
        events_.push_back({.body = JobMessage{job, event}});
      }
    }
  }

  void fill(JobEvent& event, std::int64_t& step, Time& started) {
    switch (event.type) {
      case kProgress:
        event.step = step = one_in(150) ? below(20) : step + any({0, 10, 10, 10, 25});
        event.throughput = 100 + below(3);
        break;
      case kResumed:
        event.step = step = std::max<std::int64_t>(step - any({0, 0, 15, 200, 2000}), 0);
        break;
      case kCheckpoint:
        event.step = std::max<std::int64_t>(step + any({-30, 0, 0, 5}), 0);
        event.duration = seconds({0, 10, 100, 9000});
        break;
      case kDegraded:
        event.gpus_down = any({1, 4, 100});
        event.node = one_in(2) ? node() : "";
        [[fallthrough]];
      case kPaused:
        event.duration = seconds({0, 45, 600, 20'000});
        break;
      case kEnded:
        event.state = all_values<EndState>()[below(kCount<EndState>)];
        if (one_in(2)) {
          event.started = any({started, started, event.time, event.time - 3 * kHour});
        }
        event.submitted = any<std::optional<Time>>({{}, {}, started - kHour, event.time - kMinute});
        event.node = one_in(4) ? node() : "";
        started = event.time;
        break;
      case kStarted:
        started = event.time;
        break;
      case kPodStarted:
        event.step = below(2);
        event.node = node();
        break;
      case kPodEnded:
        event.state = any({EndState::kCompleted, EndState::kFailed, EndState::kNodeFail});
        break;
      case kError:
        event.error = any({JobError::kCudaOom, JobError::kNcclTimeout});
        event.node = one_in(2) ? node() : "";
        break;
      case kSubmitted:
        break;
    }
  }

  void add_node_event() {
    NodeEvent event{.time = eventful_time(), .node = node()};
    if (one_in(4)) {
      event.type = NodeEventType::kState;
      event.state = any({NodeState::kUp, NodeState::kDown});
    } else if (one_in(4)) {
      event.type = NodeEventType::kRepaired;
      event.category = any<std::optional<FaultCategory>>({{}, FaultCategory::kMemory});
      event.check = any({"", "a", "b"});
    } else if (one_in(4)) {
      event.type = NodeEventType::kLastXid;
      event.xid = any({0, 48, 79});
    } else {
      event.gpu = any({"", "0", "0000:5d:00"});
      event.xid = any<std::optional<std::int64_t>>({{}, 13, 48, 63, 79, 94, 154});
      event.check = any({"", "", "a", "b"});
      event.recovery_action = any<std::optional<RecoveryAction>>(
          {{}, {}, RecoveryAction::kRestartJob, RecoveryAction::kReset});
      event.severity = any<std::optional<Severity>>({{}, {}, Severity::kFatal, Severity::kWarning});
    }
    events_.push_back({.body = event});
  }

  void add_power_reading() {
    const PowerReading reading{.time = kOrigin + below(5) * kHour / 2 + seconds({0, 20, 40, 60}),
                               .watts = 50.0 + below(50),
                               .limit_watts = any<std::optional<double>>({{}, 90, 120}),
                               .gpus = any<std::optional<double>>({{}, 4, 4})};
    events_.push_back({.body = PowerMessage{any({"b1", "b2"}), reading}});
  }

  std::mt19937_64& random_;
  std::vector<Event> events_;
};

}  // namespace

std::vector<Event> untidy_events(std::mt19937_64& random) {
  return Generator{random}.generate();
}

}  // namespace fleetpulse::state
