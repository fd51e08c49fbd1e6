#include "simulator/workloads.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <string_view>

#include "simulator/hardware.h"
#include "simulator/options.h"

namespace fleetpulse::simulator {
namespace {

using std::chrono::seconds;

constexpr std::size_t kModelCount = 400;
constexpr std::size_t kReferenceType = 0;  // The H100.
constexpr double kReferenceFlopsUse = 0.42;
constexpr double kBytesPerParam = 16;  // Weights, gradients and Adam's state, sharded.
constexpr double kLongestStepSeconds = 60;

struct Family {
  std::string_view name;
  double weight;
  double min_params;
  double max_params;
  double seq_len;
  bool counts_tokens;
  double memory_bound_share;
};

constexpr auto kFamilies = std::to_array<Family>({
    {"llm", 3, 3e8, 3e10, 4096, true, 0.15},
    {"encoder", 2, 1e8, 3e9, 512, true, 0.25},
    {"ranking", 4, 5e7, 5e9, 32, false, 0.7},
    {"vision", 3, 2e7, 2e9, 256, false, 0.35},
    {"diffusion", 1, 4e8, 8e9, 1024, false, 0.25},
    {"speech", 1, 4e7, 2e9, 1500, false, 0.4},
});

struct Size {
  std::int64_t gpus;
  double weight;
};

constexpr auto kSizes = std::to_array<Size>(
    {{1, 40}, {2, 12}, {4, 12}, {8, 22}, {16, 7}, {32, 4}, {64, 2}, {128, 0.7}, {256, 0.3}});

constexpr auto kTeams = std::to_array<std::string_view>(
    {"research/nlp", "research/vision", "research/speech", "research/agents", "product/ranking",
     "product/search", "product/assistant", "platform/evaluation"});

Model make_model(Random& random, const Family& family, std::string name, double params) {
  Model model{.name = std::move(name),
              .params = std::round(params / 1e6) * 1e6,
              .seq_len = family.seq_len,
              .counts_tokens = family.counts_tokens,
              .memory_bound_share = family.memory_bound_share * random.uniform(0.7, 1.3),
              .cost_per_doubling = random.uniform(0.01, 0.05)};
  for (const Hardware& type : hardware()) {
    // Kernels are tuned for CUDA first.
    model.affinity.push_back((type.logs_xids ? 1 : 0.8) * random.spread(0.08));
  }
  return model;
}

std::vector<Model> make_models(Random& random) {
  std::vector<Model> models;
  for (std::size_t rank = 1; rank <= kModelCount; ++rank) {
    const Family& family = random.pick_weighted(kFamilies);
    const double params = random.log_uniform(family.min_params, family.max_params);
    const std::string name = std::string(family.name) + "-" + std::to_string(rank);
    models.push_back(make_model(random, family, name, params));
    models.back().weight = 1 / static_cast<double>(rank);
  }
  return models;
}

/// Picks the power of two that brings a step on `type` to between half of `target_s` and all of it.
void choose_batch_size(Workload& workload, std::size_t type, double target_s) {
  workload.descriptors.batch_size = 1;
  while (2 * workload.step_seconds(type, workload.gpus) < target_s) {
    *workload.descriptors.batch_size *= 2;
  }
}

Workload make_base(Random& random, const Model& model, std::size_t number, std::size_t user) {
  Workload workload{.model = model,
                    .efficiency = random.spread(0.12),
                    .gpu_util = random.uniform(0.95, 0.99) - 0.3 * model.memory_bound_share};
  workload.descriptors = {.workload = model.name + "-w" + std::to_string(number),
                          .model = model.name,
                          .seq_len = model.seq_len,
                          .params = model.params,
                          .precision = "bf16",
                          .unit = model.counts_tokens ? "tokens" : "samples",
                          .user = "user" + std::to_string(user),
                          .team = std::string(kTeams[user % kTeams.size()]),
                          .kind = "batch"};
  return workload;
}

void choose_habits(Random& random, Workload& workload) {
  Descriptors& descriptors = workload.descriptors;
  const bool multi_node = workload.gpus > kGpusPerNode;
  workload.length = random.around(multi_node ? 4 * kHour : kHour, 0.8);
  workload.reports = random.chance(multi_node ? 0.95 : 0.8);
  descriptors.job_class = workload.gpus >= 4 ? "finetuning" : "experiment";
  if (multi_node && workload.model.counts_tokens && workload.reports) {
    descriptors.job_class = "rl";
    workload.chained = true;
    workload.recovery = Recovery::kRestart;
  } else if (workload.gpus == 1 && random.chance(0.25)) {
    workload.reports = random.chance(0.5);
    descriptors.kind = workload.reports ? "debug" : "interactive";
    workload.length = random.around(workload.reports ? 10 * kMinute : 2 * kHour, 0.5);
  }
  if (workload.chained || random.chance(0.85)) {
    workload.checkpoint_interval = random.between(15 * kMinute, 45 * kMinute);
    workload.checkpoint_cost = random.between(seconds{5}, seconds{40});
  }
  if (random.chance(0.4)) {
    workload.evaluation_interval = random.between(30 * kMinute, 2 * kHour);
  }
  workload.preemptible = descriptors.kind == "batch" && random.chance(0.5);
  descriptors.priority = workload.preemptible ? "low" : "normal";
}

}  // namespace

bool Workload::fits(std::size_t type, std::int64_t job_gpus) const {
  return model.params * kBytesPerParam <=
         0.8 * hardware()[type].memory_gb * 1e9 * static_cast<double>(job_gpus);
}

double Workload::step_seconds(std::size_t type, std::int64_t job_gpus) const {
  const Hardware& reference = hardware()[kReferenceType];
  const Hardware& actual = hardware()[type];
  const double attention = 1 + model.seq_len / 32'768;
  const double flops = 6 * model.params * model.seq_len * attention * *descriptors.batch_size;
  const double reference_s = flops / (reference.tflops * 1e12 * kReferenceFlopsUse);
  const double slowdown =
      (1 - model.memory_bound_share) * reference.tflops / actual.tflops +
      model.memory_bound_share * reference.bandwidth_gb_per_s / actual.bandwidth_gb_per_s;
  const auto doublings = std::countr_zero(static_cast<std::uint64_t>(job_gpus));
  const double communication = 1 + model.cost_per_doubling * doublings;
  const double speed = static_cast<double>(job_gpus) * efficiency * model.affinity[type];
  return std::min(reference_s * slowdown * communication / speed, kLongestStepSeconds);
}

double Workload::work_per_step() const {
  return *descriptors.batch_size * (model.counts_tokens ? model.seq_len : 1);
}

std::vector<Workload> make_workloads(Random& random, std::size_t count) {
  const std::vector<Model> models = make_models(random);
  std::vector<Workload> workloads;
  for (std::size_t number = 0; number < count; ++number) {
    const Model& model = random.pick_weighted(models);
    const std::size_t user = random.below(count / 10);
    Workload workload = make_base(random, model, number, user);
    workload.gpus = random.pick_weighted(kSizes).gpus;
    while (!workload.fits(kReferenceType, workload.gpus)) {
      workload.gpus *= 2;
    }
    choose_batch_size(workload, kReferenceType, random.log_uniform(0.2, 2));
    choose_habits(random, workload);
    workloads.push_back(std::move(workload));
  }
  return workloads;
}

Workload make_pretraining(Random& random, std::size_t number, std::size_t type, std::int64_t gpus) {
  const double scale = std::sqrt(static_cast<double>(gpus));
  const double billions = std::ceil(scale * random.uniform(0.8, 2));
  const std::string name = "foundation-" + std::to_string(number);
  Model model = make_model(random, kFamilies.front(), name, billions * 1e9);
  model.seq_len = 8192;
  model.cost_per_doubling = 0.01;

  Workload workload = make_base(random, model, number, number);
  workload.gpus = gpus;
  workload.pretraining = true;
  workload.chained = true;
  workload.length = random.between(5 * kDay, 20 * kDay);
  workload.recovery = number % 2 == 0 ? Recovery::kLocal : Recovery::kRestart;
  workload.evaluation_interval = 3 * kHour;
  workload.checkpoint_cost = random.between(seconds{15}, seconds{45});
  // Larger jobs fail more often, and so save more often.
  workload.checkpoint_interval = std::clamp(from_seconds(100'000 / scale), 10 * kMinute, kHour);
  choose_batch_size(workload, type, random.uniform(5, 15));

  Descriptors& descriptors = workload.descriptors;
  descriptors.job_class = "pretraining";
  descriptors.team = "research/foundation";
  descriptors.priority = "high";
  descriptors.tp = static_cast<double>(kGpusPerNode);
  descriptors.pp = static_cast<double>(std::clamp<std::int64_t>(gpus / 256, 1, 16));
  descriptors.dp = static_cast<double>(gpus) / (*descriptors.tp * *descriptors.pp);
  return workload;
}

}  // namespace fleetpulse::simulator
