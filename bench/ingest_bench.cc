// Measures the pipeline as the daemon drives it: JSON in, one event a message, onto a store on
// disk, publishing four times a second and committing every ten. Time is the whole process's CPU
// time, RocksDB's background threads included. docs/performance.md has the figures.
//
//     ingest_bench                  the cost of an event as jobs age
//     ingest_bench revisions        the cost of one event that revises a job's past
//     ingest_bench JOBS MINUTES     only print that many minutes of events, to send to a daemon

#include <fmt/core.h>

#include <cstdio>
#include <ctime>
#include <exception>
#include <span>
#include <stdexcept>

#include "answers/goodput/report.h"
#include "bench/steady_fleet.h"
#include "daemon/ingest/ingester.h"
#include "tests/support/scratch_folder.h"

namespace fleetpulse::bench {
namespace {

constexpr double kPublishEveryS = 0.25;
constexpr double kCommitEveryS = 10;

double cpu_seconds(clockid_t clock = CLOCK_PROCESS_CPUTIME_ID) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

/// CPU seconds that this thread spends in `work`.
template <class Work>
double cost_of(Work work) {
  const double before = cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
  work();
  return cpu_seconds(CLOCK_THREAD_CPUTIME_ID) - before;
}

struct Discard : formats::EventSink {
  void accept(Event&& /*event*/, std::int64_t /*line*/) override {}
  void reject(Rejection&& rejection) override { throw std::runtime_error(rejection.cause); }
};

struct Rates {
  double ingest_per_s = 0;
  double decode_per_s = 0;
};

class Rig {
 public:
  explicit Rig(int jobs) : jobs_(jobs), fleet_(jobs) {}

  const SteadyFleet& fleet() const { return fleet_; }

  /// Ages the fleet by `span`, which ends with a commit.
  Rates run(Duration span) {
    const double began_s = cpu_seconds();
    double events = 0;
    double generating_s = 0;
    double decoding_s = 0;
    for (const Duration until = fleet_.age() + span; fleet_.age() < until;) {
      std::span<const std::string> messages;
      generating_s += cost_of([&] { messages = fleet_.next_minute(); });
      decoding_s += cost_of([&] { decode(messages); });
      busy_s_ += cost_of([&] { ingest(messages); });
      events += static_cast<double>(messages.size());
    }
    pipeline_.commit();
    return {events / (cpu_seconds() - began_s - generating_s - decoding_s), events / decoding_s};
  }

  /// Seconds to fold one more event of the first job, given its fields.
  double cost_of_event(std::string_view fields) {
    const std::string message = fmt::format(
        R"({{"time":{},"cluster":"east","job":"pretrain-000000",{}}})",
        (SteadyFleet::kStart + fleet_.age() + Duration{++extra_events_}).time_since_epoch().count(),
        fields);
    return cost_of([&] {
      ingest({&message, 1});
      pipeline_.publish();
    });
  }

  /// Throws unless the report matches the events, so that a bug cannot pass for a speed-up.
  void check_answer() {
    const auto snapshot = pipeline_.publish(SteadyFleet::kStart + fleet_.age() + kMinute);
    const goodput::Totals totals = answers::report(*snapshot, {}).figures.totals;
    const double expected_gpu_hours = 8 * jobs_ * to_seconds(fleet_.age()) / 3600;
    if (std::abs(goodput::to_gpu_hours(totals.allocated) / expected_gpu_hours - 1) > 0.01 ||
        totals.goodput() < 0.99) {
      throw std::runtime_error("the report does not match the events");
    }
  }

 private:
  void decode(std::span<const std::string> messages) {
    Discard sink;
    for (const std::string& message : messages) {
      decoder_.decode(message, options_, sink);
    }
  }

  void ingest(std::span<const std::string> messages) {
    for (const std::string& message : messages) {
      ingester_.ingest(message, options_, origin_);
    }
    if (busy_s_ - published_s_ >= kPublishEveryS) {
      snapshot_ = pipeline_.publish();
      published_s_ = busy_s_;
    }
    if (busy_s_ - committed_s_ >= kCommitEveryS || pipeline_.wants_commit()) {
      pipeline_.commit();
      committed_s_ = busy_s_;
    }
  }

  int jobs_;
  SteadyFleet fleet_;
  ScratchFolder folder_;
  state::Store store_{folder_.path(), state::Store::Access::kCreate};
  ingest::Ingester ingester_{store_, {}};
  state::Pipeline& pipeline_ = ingester_.pipeline();
  std::shared_ptr<const state::Snapshot> snapshot_;
  formats::Decoder decoder_;
  formats::DecodeOptions options_{.arrival = SteadyFleet::kStart + 1000 * kDay};
  state::Origin origin_{"job-attempts", 0, 0};
  double busy_s_ = 0;
  double published_s_ = 0;
  double committed_s_ = 0;
  int extra_events_ = 0;
};

void measure_aging(int jobs, Duration period, int periods) {
  fmt::print("\n{} jobs running\n{:>9} {:>16} {:>18} {:>15}\n", jobs, "age", "events/CPU-s",
             "of decoding alone", "of first period");
  Rig rig{jobs};
  double first_share = 0;
  for (int index = 0; index < periods; ++index) {
    const Rates rates = rig.run(period);
    // Comparing with decoding in the same period cancels most of a shared machine's drift.
    const double share = rates.ingest_per_s / rates.decode_per_s;
    first_share = index == 0 ? share : first_share;
    fmt::print("{:>7} h {:>16.0f} {:>18.2f} {:>15.2f}\n", rig.fleet().age() / kHour,
               rates.ingest_per_s, share, share / first_share);
    std::fflush(stdout);
  }
  rig.check_answer();
}

/// Prints a line of JSON for each age.
void measure_revisions() {
  for (const int days : {9, 90}) {
    Rig rig{1};
    rig.run(days * kDay);
    const auto resume_ms = [&](std::int64_t step) {
      return 1e3 * rig.cost_of_event(fmt::format(R"("type":"job.resumed","step":{})", step));
    };
    const double label_ms =
        1e3 * rig.cost_of_event(R"("type":"job.paused","duration_s":0,"class":"new")");
    const double hour_ms = resume_ms(rig.fleet().step() - rig.fleet().step() / days / 24);
    fmt::print(R"({{"days": {}, "label_ms": {}, "hour_back_ms": {}, "all_back_ms": {}}})"
               "\n",
               days, label_ms, hour_ms, resume_ms(0));
  }
}

void print_events(int jobs, int minutes) {
  for (SteadyFleet fleet{jobs}; fleet.age() < minutes * kMinute;) {
    for (const std::string& message : fleet.next_minute()) {
      fmt::print("{}\n", message);
    }
  }
}

}  // namespace
}  // namespace fleetpulse::bench

int main(int argc, char** argv) try {
  using namespace fleetpulse;
  if (argc == 3) {
    bench::print_events(std::stoi(argv[1]), std::stoi(argv[2]));
    return 0;
  }
  if (argc == 2 && std::string_view{argv[1]} == "revisions") {
    bench::measure_revisions();
    return 0;
  }
  bench::measure_aging(10'000, 2 * kHour, 6);
  bench::measure_aging(100, 15 * kDay, 6);
} catch (const std::exception& error) {
  std::fprintf(stderr, "ingest_bench: %s\n", error.what());
  return 1;
}
