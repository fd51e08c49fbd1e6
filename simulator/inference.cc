#include "simulator/inference.h"

#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "simulator/hardware.h"
#include "simulator/random.h"

namespace fleetpulse::simulator {
namespace {

struct ServedModel {
  std::string_view name;
  double params;
  double tp;
};

constexpr auto kServedModels =
    std::to_array<ServedModel>({{"chat-8b", 8e9, 1}, {"code-34b", 34e9, 2}, {"chat-70b", 70e9, 4}});
constexpr std::size_t kServingTypes = 6;  // The first of `hardware()`, which all have the memory.

// The shares of peak arithmetic that prefill reaches, and of peak bandwidth that decoding does.
constexpr double kPrefillEfficiency = 0.45;
constexpr double kDecodeEfficiency = 0.65;
constexpr double kLaunchS = 0.002;
constexpr double kTimingNoise = 0.06;

InferenceSample draw_request(Time time, Random& random) {
  const ServedModel& model = random.pick(kServedModels);
  const Hardware& gpu = hardware()[random.below(kServingTypes)];
  InferenceSample sample{.time = time};
  sample.serving.model = model.name;
  sample.serving.hardware = gpu.name;
  sample.serving.params = model.params;
  sample.serving.tp = model.tp;
  sample.prompt_tokens = std::round(random.log_uniform(100, 8000));
  sample.output_tokens = std::round(random.log_uniform(20, 1000));
  // Two operations for each parameter and token, and two bytes for each parameter.
  const double work = 2 * model.params / model.tp;
  const double prefill_s = work * sample.prompt_tokens / (kPrefillEfficiency * gpu.tflops * 1e12);
  const double decode_s = work / (kDecodeEfficiency * gpu.bandwidth_gb_per_s * 1e9);
  sample.ttft_s = (kLaunchS + decode_s + prefill_s) * random.spread(kTimingNoise);
  sample.tpot_s = (kLaunchS + decode_s) * random.spread(kTimingNoise);
  return sample;
}

}  // namespace

void sample_inference(TimeRange range, const Sink& sink) {
  for (Time time = floor_to(range.from, kMinute); time < range.to; time += kMinute) {
    if (time >= range.from) {
      Random random{static_cast<std::uint64_t>(time.time_since_epoch().count())};
      sink(Event{"east", draw_request(time, random)});  // Every fleet has this cluster.
    }
  }
}

}  // namespace fleetpulse::simulator
