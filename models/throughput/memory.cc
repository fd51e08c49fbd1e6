#include "models/throughput/memory.h"

#include <absl/container/inlined_vector.h>
#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <vector>

namespace fleetpulse::throughput {
namespace {

/// The words of a job's names and features, in lower case. A feature that is switched off has none.
class JobWords {
 public:
  explicit JobWords(const Descriptors& job) {
    for (const std::string* name : {&job.workload, &job.model, &job.job_class, &job.precision}) {
      add(*name);
    }
    for (const auto& [name, value] : job.features) {
      const std::string text =
          fold_case(std::visit([](const auto& each) { return fmt::format("{}", each); }, value));
      const bool is_off =
          text == "0" || text == "false" || text == "none" || text == "no" || text == "off";
      if (name == "zero_stage" || name == "zero") {
        add(is_off ? "ddp" : "zero" + text);
      } else if (name == "sharding") {
        add(is_off || text == "no_shard" ? "ddp" : (text == "full_shard" ? "" : text));
      } else if (!is_off) {
        add(name);
        add(text);
        has_full_value_ = has_full_value_ || (text == "full" && name == "fine_tuning");
      }
    }
  }

  bool has(std::initializer_list<std::string_view> any) const {
    return std::ranges::any_of(any, [&](std::string_view word) {
      return std::ranges::count(words_, learning::key_of(word)) > 0;
    });
  }
  bool has_adapters() const { return has({"lora", "qlora", "dora", "peft"}); }
  bool says_full_training() const { return has_full_value_ || has({"pretrain", "pretraining"}); }

 private:
  void add(std::string_view text) {
    std::string word;
    for (std::size_t index = 0; index <= text.size(); ++index) {
      const auto letter = static_cast<unsigned char>(index < text.size() ? text[index] : ' ');
      if (absl::ascii_isalnum(letter)) {
        word += absl::ascii_tolower(letter);
      } else if (!word.empty()) {
        words_.push_back(learning::key_of(word));
        word.clear();
      }
    }
  }

  absl::InlinedVector<Key, 16> words_;
  bool has_full_value_ = false;
};

double bytes_per_weight(const JobWords& words) {
  if (words.has({"qlora", "nf4", "int4", "4bit", "fp4", "nvfp4", "mxfp4"})) {
    return 0.5;
  }
  if (words.has({"fp8", "mxfp8", "int8", "8bit"})) {
    return 1;
  }
  return words.has({"fp32", "tf32", "float32"}) ? 4 : 2;
}

/// A job's needs on each GPU, without activations, as multiples of the memory that the GPU has.
struct MemoryNeed {
  double least = 0;        ///< What no optimiser can do without.
  double usual = 0;        ///< With Adam.
  bool is_typical = true;  ///< False if the job is said to need more than its model type may have.
};

/// What the job does not say is taken in its favour: its state is sharded over all of its GPUs.
MemoryNeed memory_need(const Setup& setup, double params) {
  constexpr double kAdamBytes = 16;  // For each parameter: weight, gradient and optimiser state.
  constexpr double kAdapterShare = 0.01;  // Of the parameters.
  const Descriptors& job = setup.descriptors;
  const JobWords words{job};
  const double all = *job.gpus;
  const double replica = std::min(all, job.tp.value_or(1) * job.pp.value_or(1));
  const bool copies_state = words.has({"ddp"});
  const bool copies_gradients = copies_state || words.has({"zero1"});
  const bool copies_weights = copies_gradients || words.has({"zero2"});

  const double weight = bytes_per_weight(words);
  const double gradient = std::max(weight, 2.0);
  const double trained = words.has_adapters() ? kAdapterShare : 1;
  const double weights = weight / (copies_weights ? replica : all);
  const double gradients = trained * gradient / (copies_gradients ? replica : all);
  const double state = trained * (kAdamBytes - weight - gradient) / (copies_state ? replica : all);
  const double scale = params / 1e9 / *setup.spec.memory_gb;
  if (words.has({"offload"})) {
    return {0, scale * weights};
  }
  const bool is_full = words.says_full_training() && !words.has_adapters();
  return {scale * (weights + (is_full ? gradients : 0)), scale * (weights + gradients + state),
          !is_full && !copies_weights};
}

/// Whether the workload, or its model type, has run with as little memory to spare.
bool has_run_as_tight(const Setup& setup, double params, const MemoryNeed& need,
                      const Profile* type, std::span<const Run> runs) {
  constexpr double kRounding = 1 + 1e-9;
  if (type != nullptr && type->least_gb_per_param > 0 && need.is_typical &&
      type->least_gb_per_param * params <=
          *setup.spec.memory_gb * *setup.descriptors.gpus * kRounding) {
    return true;
  }
  std::vector<Key> tried;
  return std::ranges::any_of(runs, [&](const Run& run) {
    const Setup& ran = *run.setup;
    if (run.out_of_memory || !(ran.spec.memory_gb > 0) || std::ranges::count(tried, ran.key) > 0) {
      return false;
    }
    tried.push_back(ran.key);
    return need.usual <=
           memory_need(ran, ran.descriptors.params.value_or(params)).usual * kRounding;
  });
}

}  // namespace

MemoryVerdict judge_memory(const Setup& setup, const Schema& schema, std::span<const Run> runs) {
  for (std::size_t index = runs.size(); index-- > 0;) {
    if (is_unresolved_oom(runs, index) && is_as_tight_as(setup, *runs[index].setup)) {
      return {Fit::kImpossible,
              fmt::format("ran out of memory on {} at {}, in a configuration that needs no more",
                          runs[index].setup->descriptors.hardware, format_time(runs[index].time))};
    }
  }
  const std::optional<double> params = schema.params_of(setup);
  if (!params || !(setup.spec.memory_gb > 0)) {
    return {};
  }
  const MemoryNeed need = memory_need(setup, *params);
  if (need.usual <= 1 ||
      has_run_as_tight(setup, *params, need, schema.profile_of(setup.model), runs)) {
    return {};
  }
  const double has_gb = *setup.spec.memory_gb * *setup.descriptors.gpus;
  if (need.least > 1) {
    return {Fit::kImpossible,
            fmt::format("needs at least {:.0f} GB of GPU memory, and has {:.0f} GB",
                        need.least * has_gb, has_gb)};
  }
  return {Fit::kDoubtful,
          fmt::format("may not fit: such training usually needs {:.0f} GB of GPU memory, and it "
                      "has {:.0f} GB",
                      need.usual * has_gb, has_gb)};
}

bool trains_adapters(const Descriptors& job) {
  return JobWords{job}.has_adapters();
}

}  // namespace fleetpulse::throughput
