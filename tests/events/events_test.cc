#include <gtest/gtest.h>

#include "base/nearest_name.h"
#include "events/duplicates.h"
#include "events/gpu_indices.h"
#include "tests/events/random_events.h"

namespace fleetpulse {
namespace {

constexpr Time kMorning{std::chrono::seconds{1'772'359'200}};

template <class Report>
Report merged(Report into, const Report& other) {
  merge(into, other);
  return into;
}

/// `make` gives reports of one event: they agree on what identifies it, and on nothing else.
template <class Make>
void expect_merge_laws(Make make) {
  RandomEvents random{1, kMorning};
  const auto next = [&] {
    auto report = make(random);
    report.time = kMorning;
    return report;
  };
  for (int round = 0; round < 300; ++round) {
    const auto first = next();
    const auto second = next();
    const auto third = next();
    ASSERT_TRUE(merged(first, first) == first);
    ASSERT_TRUE(merged(first, second) == merged(second, first));
    ASSERT_TRUE(merged(merged(first, second), third) == merged(first, merged(second, third)));
  }
}

TEST(Duplicates, JobReportsMergeAlikeInAnyOrderAndNumber) {
  for (const JobEventType type : all_values<JobEventType>()) {
    expect_merge_laws([type](RandomEvents& random) {
      JobEvent event = random.job_event(type);
      event.step = 0;
      event.pod.clear();
      return event;
    });
  }
}

TEST(Duplicates, NodeReportsMergeAlikeInAnyOrderAndNumber) {
  for (const NodeEventType type : all_values<NodeEventType>()) {
    expect_merge_laws([type](RandomEvents& random) {
      NodeEvent event = random.node_event(type);
      event.node = event.gpu = event.kind = event.check = "same";
      event.xid = 79;
      return event;
    });
  }
}

TEST(Duplicates, ReadingsAndSamplesMergeAlikeInAnyOrderAndNumber) {
  expect_merge_laws([](RandomEvents& random) { return random.power_reading(); });
  expect_merge_laws([](RandomEvents& random) {
    InferenceSample sample = random.inference_sample();
    sample.id = "same";
    return sample;
  });
  expect_merge_laws([](RandomEvents& random) {
    GpuSample sample = random.gpu_sample();
    sample.time = kMorning;
    sample.node = sample.gpu = "same";
    return sample;
  });
}

TEST(Duplicates, PresentBeatsAbsentThenTheTellingStateOrGreaterValueWins) {
  const auto described = [](Descriptors descriptors) {
    return std::make_shared<const Descriptors>(std::move(descriptors));
  };
  const JobEvent one{.state = EndState::kFailed,
                     .throughput = 5,
                     .descriptors = described({.gpus = 8, .user = "ada"})};
  const JobEvent other{
      .state = EndState::kNodeFail, .started = kMorning, .descriptors = described({.gpus = 16})};
  const JobEvent expected{.state = EndState::kNodeFail,
                          .throughput = 5,
                          .started = kMorning,
                          .descriptors = described({.gpus = 16, .user = "ada"})};
  EXPECT_TRUE(merged(one, other) == expected);
  EXPECT_EQ(one.descriptors->gpus, 8) << "descriptors are shared, so merging must copy them";
}

TEST(GpuIndices, EqualSetsHaveEqualTextAndNonsenseIsRefused) {
  EXPECT_EQ(format_gpu_indices(parse_gpu_indices("b:3,1-2, 63;a:0;b:5").value()), "a:0;b:1-3,5,63");
  EXPECT_EQ(parse_gpu_indices("0-63"), (GpuIndices{{"", ~GpuMask{0}}}));
  for (const char* text : {"64", "3-1", "a:", "-1", "1,,2", "gx[1-2]:0", "1.5"}) {
    EXPECT_FALSE(parse_gpu_indices(text)) << text;
  }
}

TEST(Descriptors, AnOverlayReplacesOnlyWhatItStates) {
  Descriptors held{.gpus = 16, .user = "ada", .features = {{"a", 1.0}, {"b", 2.0}}};
  overlay(held, {.gpus = 8, .features = {{"b", "x"}}});
  EXPECT_EQ(held, (Descriptors{.gpus = 8, .user = "ada", .features = {{"a", 1.0}, {"b", "x"}}}));
}

// Existing stores depend on these numbers. New members may follow them.
TEST(Declarations, NumbersKeepTheStoredOrder) {
  const auto begins_with = [](const auto& members, auto... expected) {
    return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
      return ((std::get<kIndex>(members) == expected) && ...);
    }(std::make_index_sequence<sizeof...(expected)>{});
  };
  using J = JobEvent;
  EXPECT_TRUE(begins_with(events::kMembers<J>, &J::time, &J::step, &J::throughput, &J::gpu_util,
                          &J::type, &J::duration, &J::state, &J::gpus_down, &J::started,
                          &J::submitted, &J::node, &J::reason, &J::descriptors, &J::pod, &J::error,
                          &J::rank, &J::world_size));
  using N = NodeEvent;
  EXPECT_TRUE(begins_with(events::kMembers<N>, &N::type, &N::time, &N::node, &N::gpu, &N::xid,
                          &N::category, &N::severity, &N::message, &N::hardware, &N::rack,
                          &N::state, &N::reason, &N::gpus, &N::driver, &N::firmware, &N::pod,
                          &N::kind, &N::duration, &N::check, &N::recovery_action, &N::full_name));
  using D = Descriptors;
  EXPECT_TRUE(begins_with(events::kMembers<D>, &D::hardware, &D::gpus, &D::nodes, &D::workload,
                          &D::model, &D::run, &D::job_class, &D::batch_size, &D::seq_len,
                          &D::params, &D::precision, &D::tp, &D::pp, &D::dp, &D::unit,
                          &D::total_steps, &D::user, &D::team, &D::priority, &D::kind,
                          &D::time_limit_s, &D::min_runtime_s, &D::features));
  using P = PowerReading;
  EXPECT_TRUE(begins_with(events::kMembers<P>, &P::time, &P::watts, &P::limit_watts, &P::gpus));
  using S = InferenceSample;
  EXPECT_TRUE(begins_with(events::kMembers<S>, &S::time, &S::id, &S::serving, &S::prompt_tokens,
                          &S::output_tokens, &S::ttft_s, &S::tpot_s, &S::latency_s));
}

TEST(EventTypes, TheIndexNamesEachKindOfBody) {
  const auto type_of = [](auto body) { return kEventTypes[type_index_of({.body = body})]; };
  for (const JobEventType type : all_values<JobEventType>()) {
    EXPECT_EQ(type_of(JobMessage{.event = {.type = type}}), name_of(type));
  }
  for (const NodeEventType type : all_values<NodeEventType>()) {
    EXPECT_EQ(type_of(NodeEvent{.type = type}), name_of(type));
  }
  EXPECT_EQ(type_of(PowerMessage{}), "power.reading");
  EXPECT_EQ(type_of(InferenceSample{}), "inference.sample");
  EXPECT_EQ(type_of(GpuSample{}), "gpu.sample");
  EXPECT_EQ(type_of(JobList{}), "jobs.listed");
}

TEST(Time, MillisecondsAreWrittenOnlyWhereThereAreSome) {
  EXPECT_EQ(format_time(kMorning), "2026-03-01T10:00:00Z");
  EXPECT_EQ(format_time(kMorning + Duration{7}), "2026-03-01T10:00:00.007Z");
  EXPECT_EQ(format_time(Time{Duration{-1}}), "1969-12-31T23:59:59.999Z");
}

TEST(Time, RoundingKeepsABoundaryAndGoesOutwardOnEitherSideOf1970) {
  for (const Time hour : {kMorning, Time{}, Time{-kHour}}) {
    EXPECT_EQ(floor_to(hour, kHour), hour);
    EXPECT_EQ(ceil_to(hour, kHour), hour);
    EXPECT_EQ(floor_to(hour - Duration{1}, kHour), hour - kHour);
    EXPECT_EQ(ceil_to(hour + Duration{1}, kHour), hour + kHour);
  }
  EXPECT_EQ(from_seconds(29.201), Duration{29'201});
}

TEST(Time, ARangeHoldsItsStartButNotItsEnd) {
  const TimeRange range{kMorning, kMorning + kHour};
  EXPECT_TRUE(range.contains(range.from));
  EXPECT_FALSE(range.contains(range.to));
  EXPECT_TRUE((TimeRange{kMorning, kMorning}).empty());
}

TEST(NearestName, FindsSlipsAndMissingUnitsButNotStrangers) {
  constexpr auto kKnown = names("brokers", "clock", "clock_skew_s", "limit_watts", "gpus");
  EXPECT_EQ(nearest_name("borkers", kKnown), "brokers");
  EXPECT_EQ(nearest_name("GPU", kKnown), "gpus");
  EXPECT_EQ(nearest_name("clock_skew", kKnown), "clock_skew_s");
  EXPECT_EQ(nearest_name("limit", kKnown), "limit_watts");
  EXPECT_EQ(nearest_name("password", kKnown), std::nullopt);
  EXPECT_EQ(nearest_name("", kKnown), std::nullopt);
}

}  // namespace
}  // namespace fleetpulse
