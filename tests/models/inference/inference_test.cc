#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <random>
#include <string>
#include <vector>

#include "models/inference/advice.h"
#include "models/inference/evaluation.h"
#include "state/tables/inference_samples.h"

namespace fleetpulse::inference {
namespace {

HardwareCatalog prices() {
  HardwareCatalog catalog;
  catalog.add("a100", {.cost_per_gpu_hour = 1});
  catalog.add("h100", {.cost_per_gpu_hour = 4});
  return catalog;
}

/// Simulated: the H100 is twice as fast, and a fifth of the answers are ten times as long.
std::vector<InferenceSample> traffic(int count) {
  std::mt19937 random{1};
  std::lognormal_distribution<> noise{0, 0.1};
  std::vector<InferenceSample> samples;
  for (int index = 0; index < count; ++index) {
    const double slowness = (index % 2 == 0 ? 2 : 1) * noise(random);
    const double prompt = 128 << (random() % 5);
    samples.push_back({.time = Time{kMinute * index},
                       .serving = {.hardware = index % 2 == 0 ? "a100" : "h100",
                                   .model = "chat",
                                   .params = 7e9,
                                   .tp = 2},
                       .prompt_tokens = prompt,
                       .output_tokens = random() % 5 == 0 ? 1000.0 : 100.0,
                       .ttft_s = slowness * (0.01 + prompt * 4e-5),
                       .tpot_s = slowness * 0.01});
  }
  return samples;
}

const Model& trained() {
  static const Model kModel = train(traffic(1000), prices());
  return kModel;
}

Request request() {
  return {
      .serving = {.model = "chat"},
      .prompt_tokens = 700,
      .output_tokens = 100,
      .candidates = {{.differences = {.hardware = "h100"}}, {.differences = {.hardware = "a100"}}}};
}

Quantiles timing_of(const Option& option, Timing timing) {
  return option.timings[timing].value_or(Quantiles{});
}

TEST(Physics, PrefillFollowsArithmeticAndDecodeFollowsBandwidth) {
  const Machine machine{.params = 7e10, .tflops = 300, .bandwidth_gbs = 2000};
  Machine faster = machine;
  faster.tflops *= 2;
  const Load load{.prompt_tokens = 4096, .output_tokens = 10};
  EXPECT_LT(first_token_cost(faster, load).total(), 0.55 * first_token_cost(machine, load).total());
  EXPECT_GT(next_token_cost(faster, load).total(), 0.95 * next_token_cost(machine, load).total());
  EXPECT_GT(first_token_cost(machine, {.prompt_tokens = 65'536}).total(),
            20 * first_token_cost(machine, load).total());
}

/// A simulated server with continuous batching, and `clients` that each send a request as soon as
/// their last is answered. It serves kSlots requests at once, and the rest wait.
std::vector<InferenceSample> serve(int clients, std::mt19937& random) {
  constexpr std::size_t kSlots = 24;
  struct Call {
    InferenceSample sample;
    double sent_s = 0;
    double tokens = 0;
  };
  double now_s = 0;
  const auto send = [&] {
    return Call{
        {.serving = {.hardware = "a100", .model = "chat", .batch_size = clients, .params = 7e9},
         .prompt_tokens = static_cast<double>(100 + random() % 900),
         .output_tokens = static_cast<double>(20 + random() % 200)},
        now_s};
  };
  std::deque<Call> waiting(clients);
  std::ranges::generate(waiting, send);
  std::vector<Call> running;
  std::vector<InferenceSample> done;
  while (std::ssize(done) < 2 * clients + 24) {
    for (; !waiting.empty() && running.size() < kSlots; waiting.pop_front()) {
      now_s += waiting.front().sample.prompt_tokens * 1e-4;
      running.push_back(waiting.front());
    }
    now_s += 0.015 + 2e-4 * static_cast<double>(running.size());
    for (Call& call : running) {
      call.sample.ttft_s = call.sample.ttft_s.value_or(now_s - call.sent_s);
      if (++call.tokens == call.sample.output_tokens) {
        call.sample.latency_s = now_s - call.sent_s;
        done.push_back(call.sample);
        waiting.push_back(send());
      }
    }
    std::erase_if(running, [](const Call& call) { return call.sample.latency_s.has_value(); });
  }
  return {done.end() - 24, done.end()};  // The first ones met a server that was warming up.
}

const Model& trained_under_load() {
  static const Model kModel = [] {
    std::mt19937 random{4};
    std::vector<InferenceSample> samples;
    for (const int clients : {1, 2, 4, 8, 16, 32, 64}) {
      std::ranges::copy(serve(clients, random), std::back_inserter(samples));
    }
    return train(samples, prices());
  }();
  return kModel;
}

TEST(Inference, PredictsTheQueueOfASaturatedServerAtLoadsThatItHasNotSeen) {
  std::mt19937 random{5};
  const Model model = deserialize(serialize(trained_under_load()));
  for (const int clients : {12, 48, 200}) {
    EXPECT_LT(score(model, serve(clients, random), prices())
                  .value_or(Scorecard{.median_error = 1})
                  .median_error,
              0.12)
        << clients;
  }
}

TEST(Inference, SaysTheGreatestLoadThatMeetsTheObjective) {
  Request asked{
      .serving = {.hardware = "a100", .model = "chat"}, .prompt_tokens = 500, .candidates = {{}}};
  const auto option = [&] { return advise(asked, trained_under_load(), prices()).front(); };
  EXPECT_FALSE(option().max_batch_size);
  asked.max_s[Timing::kTtft] = 1;
  const int most = option().max_batch_size.value_or(0);
  EXPECT_NEAR(most, 26, 4);  // Each request beyond the 24 slots adds about 0.15 s of waiting.
  asked.serving.batch_size = most;
  EXPECT_EQ(option().meets_objective, true);
  asked.serving.batch_size = most + 1;
  EXPECT_EQ(option().meets_objective, false);
  EXPECT_EQ(option().max_batch_size, most);
  asked.max_s[Timing::kTtft] = 1e-3;
  EXPECT_EQ(option().max_batch_size, 0);
}

TEST(Inference, QuantilesCoverLaterRequests) {
  const Scorecard card = backtest(traffic(2500), prices()).value_or(Scorecard{});
  EXPECT_LT(card.median_error, 0.08);
  EXPECT_NEAR(card.under_p90, 0.9, 0.05);
  EXPECT_GT(card.under_p99, 0.97);
}

TEST(Inference, RanksByCostAmongThoseThatMeetTheObjective) {
  Request asked = request();
  const Option cheapest = advise(asked, trained(), prices()).front();
  EXPECT_EQ(cheapest.hardware, "a100");
  EXPECT_EQ(cheapest.tp, 2);
  EXPECT_NEAR(cheapest.cost_per_million_tokens.value_or(0), 2 * 2.056 / 3600 / 100 * 1e6, 0.6);
  asked.max_s[Timing::kTpot] = 0.015;
  const std::vector<Option> options = advise(asked, trained(), prices());
  EXPECT_EQ(options[0].hardware, "h100");
  EXPECT_EQ(options[1].meets_objective, false);
}

TEST(Inference, WithoutALengthUsesTheModelsObservedOnes) {
  Request asked = request();
  asked.output_tokens.reset();
  const Quantiles latency = timing_of(advise(asked, trained(), prices())[1], Timing::kLatency);
  EXPECT_NEAR(latency.p50, 1.05, 0.1);
  EXPECT_NEAR(latency.p90, 10, 1);
}

TEST(Inference, AnUnknownModelNeedsItsSize) {
  Request asked = request();
  asked.serving.model = "other";
  EXPECT_FALSE(advise(asked, trained(), prices()).front().timings[Timing::kLatency]);
  asked.serving.params = 4e11;
  const Option option = advise(asked, trained(), prices()).front();
  EXPECT_EQ(option.basis, Basis::kNewKind);
  EXPECT_FALSE(option.feasible);
}

TEST(Inference, ASavedModelIsTheSameAndDamageIsNoticed) {
  std::string bytes = serialize(trained());
  EXPECT_EQ(timing_of(advise(request(), deserialize(bytes), prices())[0], Timing::kTtft).p99,
            timing_of(advise(request(), trained(), prices())[0], Timing::kTtft).p99);
  ++bytes.back();
  EXPECT_THROW(deserialize(bytes), std::runtime_error);
}

TEST(Inference, AModelTaughtByABadSpellLosesItsTrial) {
  std::vector<InferenceSample> samples = traffic(1000);
  const Model incumbent = train(std::span{samples}.first(100), prices());
  for (InferenceSample& sample : std::span{samples}.subspan(100, 450)) {
    sample.tpot_s = 0.5;
  }
  EXPECT_TRUE(hold_trial(incumbent, samples, prices()).challenger_is_worse);
}

TEST(InferenceSamples, AreBoundedWhateverTheirOrderAndDuplicates) {
  const auto kept = [](const std::vector<InferenceSample>& samples) {
    state::Store store;
    for (const InferenceSample& sample : samples) {
      state::add_inference_sample(store, "c", sample);
    }
    return state::load_inference_samples(store.view(), "c");
  };
  std::vector<InferenceSample> samples = traffic(20'000);
  samples.front().serving.model = "rare";
  const std::vector<InferenceSample> in_order = kept(samples);
  EXPECT_LE(in_order.size(), 2 * 4096 + 1);
  EXPECT_EQ(in_order.front(), samples.front());
  EXPECT_EQ(in_order.back(), samples.back());

  std::ranges::copy(in_order, std::back_inserter(samples));
  std::ranges::shuffle(samples, std::mt19937{1});
  EXPECT_TRUE(kept(samples) == in_order);
}

}  // namespace
}  // namespace fleetpulse::inference
