#pragma once

#include <cmath>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "models/throughput/sample.h"

namespace fleetpulse::throughput {

/// A simulated fleet whose true rates are known: types `m0`…, each with workloads `m0-w0`…, on
/// three kinds of hardware, with 5% noise between runs.
class SyntheticFleet {
 public:
  static Descriptors job(int type, int workload, const std::string& hardware, double gpus = 8) {
    const std::string model = "m" + std::to_string(type);
    return {.hardware = hardware,
            .gpus = gpus,
            .workload = model + "-w" + std::to_string(workload),
            .model = model,
            .batch_size = gpus * (8 << workload % 4)};
  }

  static double true_rate(const Descriptors& job) {
    static const std::map<std::string, double> speeds{{"v100", 1}, {"a100", 1.9}, {"h100", 4}};
    const double type = std::stod(job.model.substr(1));
    const double batch = *job.batch_size / *job.gpus;
    return 100 * (1 + type) * std::pow(speeds.at(job.hardware), 1 - 0.05 * type) *
           std::pow(*job.gpus, 0.9) * batch / (batch + 8);
  }

  /// The next attempt to end, an hour after the last.
  Sample sample(const Descriptors& job, double rate) {
    ++count_;
    return {"default", std::to_string(count_), Time{kDay * 20'000 + kHour * count_}, job, rate};
  }

  Sample run(const Descriptors& job, double speed_up = 1) {
    return sample(job, speed_up * true_rate(job) * std::exp(noise_(random_)));
  }

  /// Every workload on every hardware type at two scales, `rounds` times over.
  std::vector<Sample> history(int types = 3, int workloads = 3, int rounds = 3) {
    std::vector<Sample> samples;
    for (int index = 0; index < rounds * types * workloads; ++index) {
      for (const char* hardware : {"v100", "a100", "h100"}) {
        for (const double gpus : {2, 8}) {
          samples.push_back(run(job(index % types, index / types % workloads, hardware, gpus)));
        }
      }
    }
    return samples;
  }

 private:
  int count_ = 0;
  std::mt19937 random_{11};
  std::normal_distribution<double> noise_{0, 0.05};
};

}  // namespace fleetpulse::throughput
