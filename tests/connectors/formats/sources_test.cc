// What all formats share: detection, log envelopes, settings, node names and batch scripts.

#include "base/time_parser.h"
#include "connectors/formats/envelope/log_reader.h"
#include "connectors/formats/input/lines.h"
#include "connectors/formats/source_settings.h"
#include "events/limits.h"
#include "tests/connectors/formats/decoded.h"

namespace fleetpulse::formats {
namespace {

using enum SkipReason;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::ThrowsMessage;

Time utc(std::string_view text) {
  return parse_time(text, "UTC").value();
}

DecodeOptions from_file(std::string_view settings = "") {
  return configure({.arrival = utc("2026-03-04")}, parse_settings(settings));
}

DecodeOptions from_kafka(std::string_view time, std::string_view settings = "") {
  return configure({.arrival = utc(time), .record = KafkaRecord{.time = utc(time)}},
                   parse_settings(settings));
}

/// Shows each line that holds MSG as a warning: `text|host|time|job`.
const FormatEntry kEcho{
    .format = Format::kLog,
    .claims_log = [](std::string_view text) { return text.find("MSG") != std::string_view::npos; },
    .read_log =
        [](const LogLine& line, Output& output) {
          output.warn(WarningKind::kAssumption,
                      std::string{line.text} + "|" + std::string{line.host} + "|" +
                          (line.time ? format_time(*line.time) : "") + "|" + std::string{line.job});
        }};

std::vector<Warning> warnings_of(std::string_view bytes, const DecodeOptions& options) {
  const Input input{bytes};
  EventBuilder builder;
  Decoded decoded;
  Output output{input, options, builder, decoded, /*max_nodes=*/1};
  const std::array formats{&kEcho};
  JsonDocument document;
  if (const auto object = document.parse(bytes)) {
    EXPECT_TRUE(LogReader::is_envelope(*object)) << bytes;
    LogReader{}.read(*object, formats, output);
  } else {
    LogReader{}.read(bytes, formats, output);
  }
  return decoded.warnings;
}

std::string unwrapped(std::string_view bytes, const DecodeOptions& options = from_file()) {
  const std::vector<Warning> warnings = warnings_of(bytes, options);
  return warnings.empty() ? "" : warnings.back().message;
}

TEST(Envelopes, ThoseWithAHostAndATimeAllGiveTheSameLine) {
  for (
      const std::string_view bytes : {
          "<4>Mar  2 14:29:41 gx010 kernel: [ 8123.004211] MSG",
          "Mar 02 14:29:41 gx010 python[812]: MSG",
          "<4>Mar  2 14:29:41 gx010 kernel:[ 8123.004211] MSG",
          "Mar  2 14:29:41 gx010 kernel: message repeated 9 times: [ [ 8123.004211] MSG]",
          "2026-03-02T15:29:41.000000+01:00 gx010 kernel: MSG",
          "2026-03-02T14:29:41+0000 gx010 kernel: MSG",
          "<4>1 2026-03-02T14:29:41Z gx010 kernel - - - \xEF\xBB\xBFMSG",
          R"(<4>1 2026-03-02T14:29:41Z gx010 kernel - - [a k="\"\] x"][b] MSG)",
          R"({"__REALTIME_TIMESTAMP":"1772461781000000","_HOSTNAME":"gx010","MESSAGE":"MSG","JOB_ID":"9"})",
          R"({"__REALTIME_TIMESTAMP":"1772461781000000","_HOSTNAME":["gx010","b"],"MESSAGE":[77,83,71]})",
          R"({"@timestamp":1772461781.0,"host":"gx010","ident":"kernel","message":"\u004dSG"})",
          R"({"timestamp":"2026-03-02T14:29:41Z","host":"relay","hostname":"gx010","message":"MSG"})",
          R"({"@timestamp":1772469999,"host":"relay","log":"Mar  2 14:29:41 gx010 kernel: MSG\n"})",
          R"({"source_type":"kafka","message":"{\"@timestamp\":1772461781,\"host\":\"gx010\",\"msg\":\"MSG\"}"})",
      }) {
    EXPECT_EQ(unwrapped(bytes), "MSG|gx010|2026-03-02T14:29:41Z|") << bytes;
  }
}

TEST(Envelopes, TheSourceAndKafkaSupplyWhatALineLacks) {
  for (const std::string_view bytes :
       {"MSG", "[ 8123.004211] MSG", "<4>[ 8123.004211][ T812] MSG",
        "kern  :warn  : [    1.000000] MSG", "4,9917,8123004211,-;MSG", "4,1,2,-,caller=T1;MSG",
        "<4>1 - - kernel - - - MSG"}) {
    EXPECT_EQ(unwrapped(bytes), "MSG|||") << bytes;
    EXPECT_EQ(unwrapped(bytes, from_kafka("2026-03-02", "node=n&job=j")),
              "MSG|n|2026-03-02T00:00:00Z|j");
  }
  for (const std::string_view bytes :
       {"[Mon Mar  2 15:29:41 2026] MSG", "2026-03-02T14:29:41,000000+00:00 MSG",
        "2026-03-02T14:29:41.000000000Z stdout F MSG"}) {
    EXPECT_EQ(unwrapped(bytes, from_file("time_zone=Europe/Berlin")), "MSG||2026-03-02T14:29:41Z|");
  }
}

TEST(Envelopes, TheMessageItselfIsKeptWhole) {
  for (const std::string text : {"NVRM: MSG", "amdgpu 0000:47:00.0: amdgpu: MSG", "[rank0]: MSG",
                                 "[2026-03-02 14:20:07.250113] MSG", "12: MSG"}) {
    for (const std::string prefix :
         {"", "[ 1.000000] ", "2026-03-02T14:29:41Z ", "Mar  2 14:29:41 h kernel: "}) {
      EXPECT_THAT(unwrapped(prefix + text), testing::StartsWith(text + "|"));
    }
  }
  EXPECT_EQ(unwrapped("4,1,2,-;MSG\\x0aa#012b"), "MSG\na\nb|||");
}

TEST(Envelopes, AMissingYearIsTheLikeliest) {
  EXPECT_THAT(unwrapped("Dec 31 23:59:59 h k: MSG", from_kafka("2026-01-01")),
              HasSubstr("2025-12-31"));
  EXPECT_THAT(unwrapped("Jan  1 00:00:01 h k: MSG", from_kafka("2025-12-28")),
              HasSubstr("2026-01-01"));
  EXPECT_THAT(unwrapped("Jun  1 00:00:00 h k: MSG"), HasSubstr("2025-06-01"));
  EXPECT_THAT(unwrapped("Feb 29 00:00:00 h k: MSG"), HasSubstr("2024-02-29"));
}

TEST(Envelopes, AClockThatIsHoursOffIsReportedOrOverruled) {
  const std::string_view line = "[Mon Mar  2 05:10:00 2026] MSG";
  const auto skewed = warnings_of(line, from_kafka("2026-03-02 14:29:42"));
  ASSERT_THAT(skewed, SizeIs(2));
  EXPECT_EQ(skewed[0].kind, WarningKind::kClockSkew);
  EXPECT_THAT(skewed[1].message, HasSubstr("05:10:00"));
  EXPECT_THAT(warnings_of(line, from_kafka("2026-03-02 05:10:09")), SizeIs(1));
  EXPECT_THAT(unwrapped(line, from_kafka("2026-03-02 14:29:42", "time_source=kafka")),
              HasSubstr("14:29:42"));
}

TEST(Envelopes, FieldsAndLabelsNameTheJob) {
  const std::string_view pod = R"({"log":"MSG","host":"shipper","kubernetes":{"host":"gx010",
      "namespace_name":"nlp","labels":{"job-name":"lm-w-0","jobset.sigs.k8s.io/jobset-name":"lm","run":"r1"}}})";
  EXPECT_EQ(unwrapped(pod), "MSG|gx010||nlp/lm");
  EXPECT_EQ(unwrapped(pod, from_file("job_field=run")), "MSG|gx010||r1");
  EXPECT_EQ(unwrapped(R"({"log":"MSG","host":"h","slurm_job_id":7312})"), "MSG|h||7312");
  EXPECT_EQ(unwrapped(R"(<4>1 - h app - - [slurm jobid="7312"] MSG)"), "MSG|h||7312");
}

TEST(Detection, RecordsOfSeveralFormatsShareAnInput) {
  const Decoded decoded =
      decode("[ 8123.004211] eth0: link up\n{'loss': 2.3}\n" + started("a") + '\0' +
             "\ngarbage\n"
             R"({"@timestamp":1,"log":"hello"})"
             "\n"
             R"({"labels":{},"name":"up","timestamp":"2026-03-01T10:00:00Z","value":"NaN"})" +
             started("b"));
  EXPECT_THAT(decoded.job_ids(), ElementsAre("a", "b"));
  EXPECT_THAT(decoded.skips,
              ElementsAre(kUnrelatedLine, kUnrelatedLine, kUnrelatedLine, kUnrelatedMetric));
  ASSERT_THAT(decoded.rejections, SizeIs(1));
  EXPECT_EQ(decoded.rejections[0].text, "");
  EXPECT_THAT(decoded.warnings, IsEmpty());
}

TEST(Detection, AMisspeltNativeEventIsNotTakenForALogLine) {
  for (const std::string type : {"gpu.falt", "fault"}) {
    EXPECT_EQ(rejection_of(R"({"type":")" + type +
                           R"(","time":1772359200,"node":"n","message":"m","host":"h"})")
                  .reason,
              RejectReason::kUnknownType);
  }
}

TEST(Detection, AFileThatYieldsNothingSaysSo) {
  const std::string_view line = "Mar  1 10:00:00 gx010 sshd[1]: hello";
  EXPECT_EQ(decode(line).warnings.at(0).kind, WarningKind::kNothingRecognised);
  EXPECT_THAT(decode(line, from_kafka("2026-03-01")).warnings, IsEmpty());
  EXPECT_THAT(decode(line, from_file("format=json")).rejections, SizeIs(1));
  EXPECT_THAT(decode("{}", from_file("format=prometheus")).rejections.at(0).cause,
              HasSubstr("prometheus"));
}

TEST(Detection, AListIsReadItemByItemWhateverItsSize) {
  const std::string item = started("a", R"("x":")" + std::string(kMebibyte, 'x') + '"') + ",\n";
  std::string list =
      "{\n \"kind\": \"List\", \"apiVersion\": \"v1\", \"metadata\": {},\n \"items\": [\n";
  while (list.size() <= kMaxRecordBytes) {
    list += item;
  }
  const Decoded decoded =
      decode_message(list + started("b") + "],\n \"more\": {\"a\": [1]}\n}" + started("c"));
  EXPECT_THAT(decoded.events, SizeIs(kMaxRecordBytes / kMebibyte + 2));
  EXPECT_THAT(decoded.rejections, IsEmpty());
  EXPECT_THAT(rejection_of(R"({"apiVersion":"v1","items":[)" + started("a")).cause,
              HasSubstr("cut short"));
}

TEST(NodeNames, LoseTheirDomainUnlessAskedNotTo) {
  const std::string bytes =
      started("a", R"("node":"b.x","nodes":["a-b.x","a.x","a","10.0.0.7","fe80::1.2.3.4"])");
  const Decoded decoded = decode(bytes);
  EXPECT_EQ(decoded.job().event.node, "b");
  EXPECT_THAT(decoded.job().event.descriptors->nodes,
              ElementsAre("10.0.0.7", "a", "a-b", "fe80::1.2.3.4"));
  EXPECT_EQ(decode(bytes, from_file("node_names=full")).job().event.node, "b.x");
}

TEST(Settings, SurviveBeingSavedAndNameTheirMistakes) {
  const SettingList settings{{"map.watts", "A&B=100% é"}, {"columns", "a,b"}, {"columns", "c"}};
  const DecodeOptions options = configure({}, settings);
  EXPECT_EQ(parse_settings(save_source(options)), settings);
  EXPECT_THAT(options.source->columns, ElementsAre("a", "b", "c"));
  for (const auto& [query, advice] : SettingList{{"map.wats=x", R"(mean "watts")"},
                                                 {"format=sact", R"(mean "sacct")"},
                                                 {"power.unit=mW", "milliwatts"},
                                                 {"job=", "leave it out"},
                                                 {"job", "key=value"}}) {
    EXPECT_THAT([text = query] { from_file(text); },
                ThrowsMessage<SettingError>(HasSubstr(advice)));
  }
}

TEST(Lines, BecomeEventsThroughDraftsThatAreCheckedLikeAnyOther) {
  Input input{std::string_view{" gx1.east \r\n\r\nbad\0name\rgx2", 26}};
  EventBuilder builder;
  Decoded decoded;
  Output output{input, kOptions, builder, decoded, /*max_nodes=*/1};
  for_each_line(input, output, [&](std::string_view line) {
    output.emit(Draft{"job.started", kMorning}
                    .number(Field::kJob, 1e6 + output.memory<int>()++)
                    .text(Field::kNode, line));
  });
  EXPECT_THAT(decoded.job_ids(), ElementsAre("1000000", "1000002"));
  EXPECT_EQ(decoded.job().event.node, "gx1");
  EXPECT_EQ(decoded.rejections.at(0).line, 3);
}

}  // namespace
}  // namespace fleetpulse::formats
