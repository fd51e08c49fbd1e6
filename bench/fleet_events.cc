// Publishes a simulated fleet's events to Kafka, as `fleetpulse simulate | fleetpulse send` would,
// and can deliver them late, in part, at a set rate, or many times over. Prints what it sent.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <limits>
#include <map>
#include <random>
#include <thread>

#include "bench/topics.h"
#include "daemon/service/kafka_clients.h"
#include "simulator/simulator.h"

namespace fleetpulse::bench {
namespace {

using Clock = std::chrono::steady_clock;
using simulator::Sink;

constexpr Duration kMaxDelay = 10 * kMinute;

struct Plan {
  std::string brokers;
  std::string topic_prefix;
  simulator::Options fleet{.pretraining_share = 0};
  double from_hours = 0;
  double to_hours = 1;
  std::string sources = "scheduler,trainers,nodes,boards,gpus";
  double late_share = 0;
  int copies = 1;
  double events_per_s = std::numeric_limits<double>::infinity();
};

std::string_view source_of(const Event& event) {
  if (const auto* const message = std::get_if<JobMessage>(&event.body)) {
    const JobEventType type = message->event.type;
    const bool is_scheduler_event = type == JobEventType::kSubmitted ||
                                    type == JobEventType::kStarted || type == JobEventType::kEnded;
    return is_scheduler_event ? "scheduler" : "trainers";
  }
  if (feed_of(event) == Feed::kGpuSamples) {
    return "gpus";
  }
  return feed_of(event) == Feed::kFaults ? "nodes" : "boards";
}

/// The event as copy `number` of the fleet would send it, with its own jobs, users, nodes and
/// boards. Each copy runs a little later than the last, so that the copies do not fail together.
Event copy_of(Event event, int number) {
  const auto rename = [suffix = fmt::format("-{}", number)](std::string& name) {
    name += name.empty() ? "" : suffix;
  };
  const std::chrono::seconds delay{number * 97};
  if (auto* const message = std::get_if<JobMessage>(&event.body)) {
    JobEvent& job = message->event;
    job.time += delay;
    rename(message->job);
    rename(job.node);
    if (job.descriptors) {
      Descriptors stated = *job.descriptors;
      rename(stated.run);
      rename(stated.user);
      std::ranges::for_each(stated.nodes, rename);
      job.descriptors = std::make_shared<const Descriptors>(std::move(stated));
    }
  } else if (auto* const node = std::get_if<NodeEvent>(&event.body)) {
    node->time += delay;
    rename(node->node);
    rename(node->rack);
  } else if (auto* const power = std::get_if<PowerMessage>(&event.body)) {
    rename(power->board);
  }
  return event;
}

/// Holds a share of the events back, each for up to `kMaxDelay`.
class Delayer {
 public:
  Delayer(double late_share, Sink deliver) : is_late_(late_share), deliver_(std::move(deliver)) {}

  void add(Event&& event) {
    release_until(time_of(event));
    if (is_late_(random_)) {
      const Time due = time_of(event) + Duration{random_() % kMaxDelay.count()};
      held_.emplace(due, std::move(event));
    } else {
      deliver_(std::move(event));
    }
  }

  void release_until(Time now) {
    while (!held_.empty() && held_.begin()->first <= now) {
      deliver_(std::move(held_.extract(held_.begin()).mapped()));
    }
  }

 private:
  std::mt19937_64 random_{1};  // NOLINT(bugprone-random-generator-seed): runs must repeat
  std::bernoulli_distribution is_late_;
  std::multimap<Time, Event> held_;
  Sink deliver_;
};

void publish(const Plan& plan) {
  kafka::Settings settings = prefixed_topics(plan.brokers, plan.topic_prefix);
  settings.properties["message.timeout.ms"] = "0";  // A busy machine is no failure.
  const auto producer = service::make_producer(settings);
  std::int64_t events = 0;
  std::int64_t job_events = 0;
  Clock::time_point began;
  const auto send = [&](const Event& event) {
    constexpr std::int64_t kEventsPerPause = 100;
    began = events == 0 ? Clock::now() : began;
    if (++events % kEventsPerPause == 0) {
      std::this_thread::sleep_until(began +
                                    from_seconds(static_cast<double>(events) / plan.events_per_s));
    }
    const kafka::Message message = service::to_message(event);
    job_events += message.feed == Feed::kJobs ? 1 : 0;
    producer->send(message.feed, message.key, message.payload);
  };
  Delayer delayer{plan.late_share, [&](const Event& event) {
                    send(event);
                    for (int number = 1; number < plan.copies; ++number) {
                      send(copy_of(event, number));
                    }
                  }};

  const auto after_hours = [&](double hours) {
    return plan.fleet.start + from_seconds(hours * to_seconds(kHour));
  };
  simulator::Simulator fleet{plan.fleet};
  fleet.run_until(after_hours(plan.from_hours), [](Event&&) {});
  fleet.run_until(after_hours(plan.to_hours), [&](Event&& event) {
    if (plan.sources.find(source_of(event)) != std::string::npos) {
      delayer.add(std::move(event));
    }
  });
  delayer.release_until(kDistantFuture);
  producer->flush(kHour);
  fmt::print("{{\"events\": {}, \"job_events\": {}}}\n", events, job_events);
}

}  // namespace
}  // namespace fleetpulse::bench

int main(int argc, char** argv) try {
  using namespace fleetpulse;
  bench::Plan plan;
  int progress_s = 60;
  int power_s = 60;
  int sample_s = 0;
  CLI::App app{"Publishes a simulated fleet's events to Kafka"};
  app.add_option("--brokers", plan.brokers)->required();
  app.add_option("--topic-prefix", plan.topic_prefix);
  app.add_option("--gpus", plan.fleet.gpus);
  app.add_option("--job-length-scale", plan.fleet.job_length_scale);
  app.add_option("--progress-s", progress_s, "How often a trainer reports");
  app.add_option("--power-s", power_s, "How often a board is read");
  app.add_option("--sample-s", sample_s, "How often a GPU is sampled; by default never");
  app.add_option("--from-hours", plan.from_hours, "The fleet's age at the first event to send");
  app.add_option("--to-hours", plan.to_hours);
  app.add_option("--sources", plan.sources, "Whose events to send")->capture_default_str();
  app.add_option("--late-share", plan.late_share, "The share that comes up to 10 minutes late");
  app.add_option("--copies", plan.copies, "How many such fleets stand side by side");
  app.add_option("--events-per-s", plan.events_per_s);
  CLI11_PARSE(app, argc, argv);
  plan.fleet.progress_interval = std::chrono::seconds{progress_s};
  plan.fleet.power_interval = std::chrono::seconds{power_s};
  plan.fleet.sample_interval = std::chrono::seconds{sample_s};
  bench::publish(plan);
} catch (const std::exception& error) {
  std::fprintf(stderr, "fleet_events: %s\n", error.what());
  return 1;
}
