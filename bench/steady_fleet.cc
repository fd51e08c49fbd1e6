#include "bench/steady_fleet.h"

#include <fmt/core.h>

namespace fleetpulse::bench {

const std::vector<std::string>& SteadyFleet::next_minute() {
  constexpr int kMinutesPerCheckpoint = 30;
  messages_.clear();
  for (int job = 0; job < jobs_; ++job) {
    const Time time = kStart + age() + (kMinute - Duration{10}) * job / jobs_;
    const auto add = [&](std::string_view type, int later_ms, const std::string& fields) {
      messages_.push_back(fmt::format(
          R"({{"type":"job.{}","time":{},"cluster":"east","job":"pretrain-{:06}","hardware":"gpu-{}",)"
          R"("gpus":8,"model":"model-{}","team":"research/team-{}","user":"user-{}",{}}})",
          type, time.time_since_epoch().count() + later_ms, job, job % 20, job % 300, job % 100,
          job % 1000, fields));
    };
    if (minute_ == 0) {
      add("started", 0, fmt::format(R"("nodes":["node-{}"])", job));
      add("resumed", 1, R"("step":0)");
      continue;
    }
    add("progress", 0,
        fmt::format(R"("step":{},"throughput":{}.5,"gpu_util":0.97)", step(),
                    4000 + (job + minute_ * 7) % 50));
    if ((minute_ + job) % kMinutesPerCheckpoint == 0) {
      add("checkpoint", 5, fmt::format(R"("step":{},"duration_s":0.005)", step()));
    }
  }
  ++minute_;
  return messages_;
}

}  // namespace fleetpulse::bench
