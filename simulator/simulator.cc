#include "simulator/simulator.h"

#include <algorithm>
#include <sstream>
#include <stdexcept>

#include "simulator/faults.h"
#include "simulator/power.h"
#include "simulator/scheduler.h"
#include "simulator/world.h"

namespace fleetpulse::simulator {
namespace {

void require_within(std::string_view option, double value, double low, double high) {
  if (value >= low && value <= high) {
    return;
  }
  std::ostringstream message;
  message.precision(10);
  message << option << " must be from " << low << " to " << high << ", not " << value;
  throw std::invalid_argument(message.str());
}

Options checked(const Options& options) {
  require_within("gpus", static_cast<double>(options.gpus), kMinGpus, kMaxGpus);
  require_within("progress_interval (seconds)", to_seconds(options.progress_interval), 5, 300);
  if (options.power_interval != Duration::zero()) {
    require_within("power_interval (seconds)", to_seconds(options.power_interval), 1, 86'400);
  }
  if (options.sample_interval != Duration::zero()) {
    require_within("sample_interval (seconds)", to_seconds(options.sample_interval), 5, 300);
  }
  require_within("failures_per_1000_node_days", options.failures_per_1000_node_days, 0, 1000);
  require_within("bad_node_share", options.bad_node_share, 0, 1);
  require_within("bad_node_factor", options.bad_node_factor, 1, 1000);
  require_within("outages_per_1000_rack_days", options.outages_per_1000_rack_days, 0, 1000);
  require_within("throughput_noise", options.throughput_noise, 0, 0.5);
  require_within("pretraining_share", options.pretraining_share, 0, 0.8);
  require_within("job_length_scale", options.job_length_scale, 0.1, 10);
  return options;
}

/// Whether a task starts a fault or maintenance. `drain` skips such tasks.
bool is_trouble(Task task) {
  return task == Task::kDrawFault || task == Task::kRetryFault || task == Task::kDrawNoise ||
         task == Task::kDrawRackOutage || task == Task::kBeginMaintenance;
}

}  // namespace

class Simulator::Fleet {
 public:
  explicit Fleet(const Options& options)
      : world_(options), scheduler_(world_), faults_(world_, scheduler_) {
    world_.after(Duration::zero(), Task::kAnnounceNodes);
    if (options.power_interval > Duration::zero()) {
      world_.after(Duration::zero(), Task::kReadPower);
    }
    if (options.sample_interval > Duration::zero()) {
      world_.after(std::max(options.samples_from, options.start) - options.start,
                   Task::kSampleGpus);
    }
  }

  void run_until(Time end, const Sink& sink) {
    perform_before(end, sink);
    world_.now = std::max(world_.now, end);
  }

  void drain(const Sink& sink) {
    world_.draining = true;
    perform_before(kDistantFuture, sink);
  }

  const World& world() const { return world_; }

 private:
  void perform_before(Time end, const Sink& sink) {
    world_.sink = &sink;
    while (world_.agenda.has_any_before(end)) {
      const Alarm alarm = world_.agenda.take();
      if (!world_.draining || !is_trouble(alarm.task)) {
        world_.now = alarm.time;
        perform(alarm);
      }
    }
    world_.sink = nullptr;
  }

  void perform(const Alarm& alarm) {
    switch (alarm.task) {
      case Task::kWakeJob:
        return scheduler_.wake_job(alarm);
      case Task::kSchedule:
        return scheduler_.schedule(alarm.subject);
      case Task::kAnnounceNodes:
        return faults_.announce_nodes();
      case Task::kDrawFault:
        return faults_.draw_fault();
      case Task::kRetryFault:
        return faults_.break_node(alarm.subject);
      case Task::kDrawRackOutage:
        return faults_.draw_rack_outage();
      case Task::kRepeatFaultLine:
        return faults_.log_fault(alarm.subject);
      case Task::kRepair:
        return faults_.repair(alarm.subject);
      case Task::kDrawNoise:
        return faults_.draw_noise();
      case Task::kBeginMaintenance:
        return faults_.begin_maintenance(alarm.subject);
      case Task::kEndMaintenance:
        return faults_.end_maintenance(alarm.subject);
      case Task::kReadPower:
        return read_power();
      case Task::kSampleGpus:
        return sample_gpus();
    }
  }

  void read_power() {
    read_boards(world_);
    if (!world_.draining || scheduler_.has_jobs()) {
      world_.after(world_.options.power_interval, Task::kReadPower);
    }
  }

  void sample_gpus() {
    world_.sampler.sample(world_);
    if (!world_.draining || scheduler_.has_jobs()) {
      world_.after(world_.options.sample_interval, Task::kSampleGpus);
    }
  }

  World world_;
  Scheduler scheduler_;
  Faults faults_;
};

Simulator::Simulator(const Options& options) : fleet_(std::make_unique<Fleet>(checked(options))) {}
Simulator::Simulator(Simulator&&) noexcept = default;
Simulator& Simulator::operator=(Simulator&&) noexcept = default;
Simulator::~Simulator() = default;

void Simulator::run_until(Time end, const Sink& sink) {
  fleet_->run_until(end, sink);
}

void Simulator::drain(const Sink& sink) {
  fleet_->drain(sink);
}

Time Simulator::now() const {
  return fleet_->world().now;
}

std::vector<Rack> Simulator::racks() const {
  return racks_of(fleet_->world().site);
}

Truth Simulator::truth() const {
  Truth truth;
  for (const Cluster& cluster : fleet_->world().site.clusters) {
    truth.clusters[cluster.name] = cluster.truth;
  }
  return truth;
}

}  // namespace fleetpulse::simulator
