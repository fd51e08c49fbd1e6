// What each field may hold, whatever the format.

#include "base/time_parser.h"
#include "connectors/formats/scheduler/hostlist.h"
#include "events/limits.h"
#include "tests/connectors/formats/decoded.h"

namespace fleetpulse::formats {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using enum RejectReason;

std::string event(std::string_view type, std::string_view members) {
  return R"({"type":")" + std::string{type} + R"(","time":1772359200,)" + std::string{members} +
         '}';
}

std::string at(std::string_view time) {
  return R"({"type":"job.started","job":"a","time":)" + std::string{time} + '}';
}

TEST(Fields, EverySpellingOfATimeGivesTheSameMillisecond) {
  for (const std::string_view time :
       {"1772359200.125", "1772359200125", "1772359200125999", "1772359200125999999",
        "1.772359200125e9", R"("1772359200.125")", R"("2026-03-01T10:00:00.125Z")",
        R"("2026-03-01t11:30:00.1259+01:30")", R"("2026-03-01 05:00:00,125 -0500")",
        R"("2026/03/01 10:00:00.125 UTC")", R"("2026-03-01T10:00:00.125")"}) {
    EXPECT_EQ(decode(at(time)).job().event.time, kMorning + Duration{125}) << time;
  }
}

TEST(Fields, TheConfiguredZoneAndClusterApplyOnlyWhereTheEventHasNone) {
  const DecodeOptions options{.arrival = kMorning, .cluster = "east", .time_zone = "Asia/Tokyo"};
  const Decoded decoded = decode(
      at(R"("2026-03-01T19:00:00")") + at(R"("2026-03-01T10:00:00Z","cluster":"west")"), options);
  EXPECT_EQ(decoded.job(0).event.time, kMorning);
  EXPECT_EQ(decoded.job(1).event.time, kMorning);
  EXPECT_EQ(decoded.events[0].cluster, "east");
  EXPECT_EQ(decoded.events[1].cluster, "west");
}

TEST(Fields, NullEmptyAndAZeroTimeAreAbsent) {
  const Decoded decoded = decode(
      event("job.ended", R"("job":"a","state":"oom","started":0,"submitted":"","cluster":null,)"
                         R"("gpus":null,"user":"","nodes":[],"features":{"x":null})"));
  const JobEvent expected{.type = JobEventType::kEnded, .state = EndState::kOom, .time = kMorning};
  EXPECT_THAT(decoded.events, ElementsAre(Event{.body = JobMessage{"a", expected}}));
  EXPECT_EQ(decoded.job().event.descriptors, nullptr);
}

TEST(Fields, LooselyTypedValuesAreReadWhereTheyHaveOneMeaning) {
  const Decoded decoded = decode(event(
      "job.ended", R"("job":101.0,"state":"Node_Fail","gpus":" 0.5","priority":7,"params":"7e9",)"
                   R"("kind":"DEBUG","nodes":["b","a[1-2]","b"],"loss":NaN,)"
                   R"("features":{"fused":true,"lr":-1e-3,"tag":"007"})"));
  EXPECT_EQ(decoded.job().job, "101");
  EXPECT_EQ(decoded.job().event.state, EndState::kNodeFail);
  EXPECT_EQ(*decoded.job().event.descriptors,
            (Descriptors{.gpus = 0.5,
                         .nodes = {"a1", "a2", "b"},
                         .params = 7e9,
                         .priority = "7",
                         .kind = "debug",
                         .features = {{"fused", "true"}, {"lr", -1e-3}, {"tag", "007"}}}));
}

TEST(Fields, AnIdKeepsEveryDigit) {
  EXPECT_EQ(decode(event("job.started", R"("job":123456789012345678901234)")).job().job,
            "123456789012345678901234");
}

TEST(Fields, EqualDescriptorsOfNeighboursAreShared) {
  const Decoded decoded =
      decode(started("a", R"("gpus":8)") + started("b", R"("gpus":8)") + started("c", R"("tp":8)"));
  EXPECT_EQ(decoded.job(0).event.descriptors, decoded.job(1).event.descriptors);
  EXPECT_EQ(*decoded.job(2).event.descriptors, Descriptors{.tp = 8});
}

TEST(Fields, ALongMessageIsCutAtAWholeCharacter) {
  const std::string kept(kMaxTextBytes - 1, 'x');
  const Decoded decoded = decode(event("gpu.fault", R"("node":"n","message":")" + kept + "é\""));
  EXPECT_EQ(std::get<NodeEvent>(decoded.events.at(0).body).message, kept);
}

TEST(Fields, ARejectionNamesTheFieldAndItsValue) {
  struct Case {
    std::string json;
    RejectReason reason;
    std::string field;
    std::string cause;
  };
  std::string many_features = R"("features":{"last":1)";
  for (std::size_t index = 0; index < kMaxFeatures; ++index) {
    many_features += ",\"f" + std::to_string(index) + "\":1";
  }
  const std::string ended = R"("job":"a","state":"failed",)";
  const std::vector<Case> cases{
      {"{}", kMissingField, "type", "missing"},
      {event("job.strated", R"("job":"a")"), kUnknownType, "type", R"(mean "job.started")"},
      {at("0"), kMissingField, "time", "time 0"},
      {at("-5"), kInvalidField, "time", "-5"},
      {at("20260301"), kInvalidField, "time", "20260301"},
      {at("1e300"), kInvalidField, "time", "1e300"},
      {at(R"("1970-01-01T00:00:01Z")"), kInvalidField, "time", "before 1990"},
      {at(R"("01/02/2026")"), kInvalidField, "time", "year first"},
      {at(R"("2026-03-02T11:01:00Z")"), kFutureTime, "time", "2026-03-02T11:01:00Z"},
      {event("job.started", R"("gpus":1)"), kMissingField, "job", "missing"},
      {event("job.started", R"("job":1.5)"), kInvalidField, "job", "1.5"},
      {started("a", R"("job":"b")"), kInvalidField, "job", "differs"},
      {started(R"(a\u0000)"), kInvalidField, "job", "NUL"},
      {started("caf\xE9"), kMalformed, "job", "UTF-8"},
      {started(R"(\udc00)"), kMalformed, "", "escape"},
      {started(std::string(kMaxNameBytes + 1, 'x')), kTooLarge, "job", "is longer than"},
      {started("a", R"("gpus":-1)"), kInvalidField, "gpus", "-1 is negative"},
      {started("a", R"("gpus":1e8)"), kInvalidField, "gpus", "10000000"},
      {started("a", R"("gpus":1e999)"), kInvalidField, "gpus", "finite"},
      {started("a", R"("gpus":"1,024")"), kInvalidField, "gpus", "thousands"},
      {started("a", R"("gpus":true)"), kInvalidField, "gpus", "true"},
      {started("a", R"("user":NaN)"), kInvalidField, "user", "NaN"},
      {started("a", R"("user":["x"])"), kInvalidField, "user", "[...]"},
      {started("a", R"("time_limit_s":0)"), kInvalidField, "time_limit_s", "limit"},
      {started("a", R"("nodes":4)"), kInvalidField, "nodes", "hostlist"},
      {started("a", R"("nodes":["a[1-60000]","b[1-60000]"])"), kTooLarge, "nodes", "100000"},
      {started("a", R"("features":{"x":[1]})"), kInvalidField, "features.x", "[...]"},
      {started("a", R"("features":{"x\u0000":1})"), kInvalidField, "features", "NUL"},
      {started("a", many_features + "}"), kTooLarge, "features", "256"},
      {event("job.progress", R"("job":"a")"), kMissingField, "step", "missing"},
      {event("job.progress", R"("job":"a","step":1.5)"), kInvalidField, "step", "1.5"},
      {event("job.resumed", R"("job":"a","step":9007199254740993)"), kInvalidField, "step", "993"},
      {event("job.progress", R"("job":"a","step":1,"gpu_util":85)"), kInvalidField, "gpu_util",
       "85"},
      {event("job.paused", R"("job":"a","duration_s":1e9)"), kInvalidField, "duration_s", "1e9"},
      {event("job.ended", R"("job":"a","state":"x")"), kInvalidField, "state", "node_fail, oom"},
      {event("job.ended", ended + R"("started":1772359201)"), kInvalidField, "started", "after"},
      {event("job.ended", ended + R"("started":1e9)"), kInvalidField, "started", "days before"},
      {event("node.maintenance", R"("kind":"k","duration_s":1)"), kMissingField, "node", "pod"},
      {event("power.reading", R"("board":"b","watts":1,"limit_watts":0)"), kInvalidField,
       "limit_watts", "0"},
      {event("power.reading", R"("board":"b","watts":140737488355328)"), kInvalidField, "watts",
       "140737488355328"},
      {event("power.reading", R"("board":"b","watts":31,"limit_watts":10)"), kInvalidField, "watts",
       "three times"},
      {event("inference.sample",
             R"("model":"m","hardware":"h","prompt_tokens":1,"output_tokens":1)"),
       kMissingField, "latency_s", "ttft_s"},
  };
  for (const Case& each : cases) {
    SCOPED_TRACE(each.json.substr(0, 200));
    const Rejection rejection = rejection_of(each.json);
    EXPECT_EQ(rejection.reason, each.reason);
    EXPECT_EQ(rejection.field, each.field);
    EXPECT_THAT(rejection.cause, HasSubstr(each.cause));
  }
}

TEST(Fields, ANodeNameThatNoHostlistCanHoldSurvivesEncoding) {
  for (const std::string node : {"a b.east", "a.b,c", "a.b[1"}) {
    const Decoded decoded = decode(event("gpu.fault", R"("node":")" + node + '"'));
    std::string json;
    append_json(decoded.events.at(0), json);
    EXPECT_EQ(decode(json).events, decoded.events) << json;
  }
}

TEST(Fields, OfSeveralBadFieldsTheSameOneIsAlwaysNamed) {
  const auto named = [](std::string_view type, std::string_view members) {
    return rejection_of(event(type, members)).field;
  };
  EXPECT_EQ(named("job.checkpoint", R"("job":"a","step":-1,"duration_s":-1)"), "duration_s");
  EXPECT_EQ(named("job.progress", R"("job":"a","gpus":-1,"step":-1,"node":[])"), "node");
  EXPECT_EQ(named("gpu.fault", R"("node":"n","gpu":[],"xid":-1)"), "xid");
  EXPECT_EQ(named("gpu.last_xid", R"("node":"n","xid":-1,"gpu":[])"), "gpu");
  EXPECT_EQ(named("inference.sample", R"("id":"a")"), "model");
}

TEST(ParseTime, APlainDateIsMidnightInTheZone) {
  EXPECT_EQ(parse_time("2026-03-01", "UTC"), kMorning - 10 * kHour);
  EXPECT_EQ(parse_time("2026-03-01", "Europe/Berlin"), kMorning - 11 * kHour);
}

TEST(ParseTime, AnHourThatRepeatsIsTheFirst) {
  EXPECT_EQ(parse_time("2026-10-25 02:30", "Europe/Berlin"), parse_time("2026-10-25 00:30Z", ""));
}

TEST(ParseTime, RefusesWhatIsNoTime) {
  for (const std::string_view text :
       {"", "2026", "2026-03", "2026-02-29", "2026-03-01T24:00:00Z", "2026-03-01T10:00:00.Z",
        "2026-03-01 10:00 PM", "2026-03-01 10:00:00 CET", "nan", "-9223372036854775808"}) {
    EXPECT_EQ(parse_time(text, "UTC"), std::nullopt) << text;
  }
  EXPECT_EQ(parse_time("2026-03-01", "Mars/Olympus"), std::nullopt);
}

TEST(Hostlist, PadsEachRangeAndMultipliesGroups) {
  EXPECT_THAT(expand_hostlist("gx[009-010,99-100],login2,r[1-2]-n[09-10]x,gx009").names,
              ElementsAre("gx009", "gx010", "gx100", "gx99", "login2", "r1-n09x", "r1-n10x",
                          "r2-n09x", "r2-n10x"));
  EXPECT_THAT(expand_hostlist("None assigned").names, IsEmpty());
  EXPECT_EQ(expand_hostlist("n[1-100000]").names.size(), kMaxNodes);
}

TEST(Hostlist, AMessageMayNameOnlySoManyNodes) {
  std::string message;
  for (std::size_t named = 0; named <= kMaxNodesInMessage; named += kMaxNodes) {
    message += started("wide", R"("nodes":"n[000001-100000]")") + '\n';
  }
  const Decoded decoded = decode_message(message + started("neighbour"));
  EXPECT_EQ(decoded.events.size(), kMaxNodesInMessage / kMaxNodes + 1);
  EXPECT_EQ(decoded.job_ids().back(), "neighbour");
  ASSERT_EQ(decoded.rejections.size(), 1);
  EXPECT_EQ(decoded.rejections[0].reason, kTooLarge);
  EXPECT_THAT(decoded.rejections[0].cause, HasSubstr("send the rest in another"));
}

TEST(Hostlist, RefusesBadSyntaxAndHugeExpansions) {
  for (const std::string_view text :
       {"n[", "n[1", "n[1,", "n]", "n[]", "n[2-1]", "n[a]", "n[[1]]"}) {
    EXPECT_EQ(expand_hostlist(text).failure.value().reason, kInvalidField) << text;
  }
  for (const std::string& text :
       std::vector<std::string>{"n[0-100000]", "n[0-18446744073709551615]", "a[1-999]b[1-999]",
                                std::string(1000, 'x') + "[1-99999]"}) {
    EXPECT_EQ(expand_hostlist(text).failure.value().reason, kTooLarge) << text;
  }
}

}  // namespace
}  // namespace fleetpulse::formats
