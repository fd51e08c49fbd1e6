// Kernel logs, NVSentinel, dcgm-exporter and trainers' logs.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "tests/connectors/formats/decoded.h"
#include "tests/connectors/formats/promises.h"

namespace fleetpulse::formats {
namespace {

using absl::StrCat;
using testing::ElementsAre;
using testing::HasSubstr;
using Cases = std::vector<std::pair<std::string, std::string>>;

DecodeOptions with_settings(std::string_view settings) {
  return configure({.arrival = kSamplesArrival}, parse_settings(settings));
}

std::string brief(const NodeEvent& event) {
  return StrCat(event.type == NodeEventType::kRepaired ? "repaired " : "", event.gpu,
                event.xid ? StrCat(" xid ", *event.xid) : "",
                event.category ? " " + std::string{name_of(*event.category)} : "",
                event.severity ? " " + std::string{name_of(*event.severity)} : "",
                event.recovery_action ? " " + std::string{name_of(*event.recovery_action)} : "");
}

/// The node events, then the skips, then the rejections.
std::string outcome(const std::string& bytes) {
  const Decoded decoded = decode(bytes, with_settings(""));
  std::vector<std::string> parts;
  std::ranges::transform(decoded.events, std::back_inserter(parts),
                         [](const Event& event) { return brief(std::get<NodeEvent>(event.body)); });
  for (const SkipReason reason : decoded.skips) {
    parts.emplace_back(name_of(reason));
  }
  for (const Rejection& rejection : decoded.rejections) {
    parts.push_back("rejected " + rejection.field);
  }
  return absl::StrJoin(parts, "; ");
}

void expect_outcomes(const std::string& before, const Cases& cases, const std::string& after = "") {
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(outcome(StrCat(before, text, after)), expected) << text;
  }
}

NodeEvent node_event(const std::string& bytes, std::string_view settings = "") {
  return std::get<NodeEvent>(decode(bytes, with_settings(settings)).events.at(0).body);
}

std::string sample(std::string_view path) {
  std::ostringstream bytes;
  bytes << std::ifstream{kSamplesFolder / path}.rdbuf();
  return bytes.str();
}

const std::string kSyslog = "Mar  2 14:29:41 gx010 kernel: ";

TEST(BugReports, ATabEndsTheHostName) {
  const Decoded decoded = decode(
      "Start of NVIDIA bug report\nDate: Tue 09 May 2023 09:00:00 PM PDT\n"
      "uname: Linux gx010\t5.15.0-70-generic\n[1.100200] NVRM: Xid (PCI:0000:5d:00): 79, lost\n");
  ASSERT_EQ(decoded.events.size(), 1);
  EXPECT_THAT(testing::PrintToString(decoded.events[0]), testing::HasSubstr(R"("node":"gx010")"));
}

TEST(Kernel, EveryDriversXidIsReadAndLeftToTheTable) {
  expect_outcomes(
      kSyslog + "NVRM: Xid (",
      {{"0000:5d:00): 13, Graphics Exception", "0000:5d:00 xid 13"},
       {"PCI:0000:5D:00.0): 31, pid=7, Ch 00000008", "0000:5d:00 xid 31"},
       {"PCI:0009:01:00): 79, pid='<unknown>', name=<unknown>, GPU has", "0009:01:00 xid 79"},
       {"PCI:0000:2a:00 GPU-I:03 GPU-CI:01): 94, pid=5, name=a): 7, b, x", "0000:2a:00 xid 94"},
       {"PCI:0000:2a:00): 45, Ch 1 caused by previous Xid 79", "0000:2a:00 xid 45"},
       {"PCI:0000:2a:00): 999, new", "0000:2a:00 xid 999"},
       {"PCI:0000:2a:00): 7", "rejected "},
       {"PCI:00", "rejected "}});
}

TEST(Kernel, DetailsDecideWhetherSomeXidsCount) {
  expect_outcomes(
      kSyslog + "NVRM: Xid (PCI:0009:01:00): ",
      {{"154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)",
        "0009:01:00 xid 154 reset"},
       {"154, GPU recovery action changed from 0x0 (None) to 0x3 (Drain P2P)",
        "0009:01:00 xid 154"},
       {"94, pid=5, Contained: SM (0x1). RST: No, D-RST: No", "0009:01:00 xid 94 restart_job"},
       {"94, pid=5, Contained: SM (0x1). RST: No, D-RST: Yes", "0009:01:00 xid 94 reset"},
       {"154, GPU recovery action changed from 0x1 (Drain P2P) to 0x0 (None)", "unrelated_line"},
       {"145, RLW_RXPIPE  Nonfatal  XC0 i0 Link -1 (0x0 0x8)", "0009:01:00 xid 145 warning"},
       {"149, pid=1, name=Nonfatal i1, NETIR Fatal XC1 i0 Link 04 (0x1)", "0009:01:00 xid 149"},
       {"149, NETIR_LINK_EVT Fatal XC0 i1 Link 04 (0x000001c6 0x00000000)", "injected_fault"}});
}

TEST(Kernel, OffTheBusWithoutAnXidIs79) {
  const std::string first = "NVRM: The NVIDIA GPU 0000:5d:00.0";
  const std::string last = "NVRM: fallen off the bus and is not responding to commands.";
  expect_outcomes(
      kSyslog, {{"NVRM: GPU 0000:5d:00.0: GPU has fallen off the bus.", "0000:5d:00 xid 79"},
                {first + "#012NVRM: (PCI ID: 10de:2330) installed#012" + last, "0000:5d:00 xid 79"},
                {first + "\n    " + last, "0000:5d:00 xid 79; unrelated_line"},
                {first + "\nMar  2 14:29:41 other kernel: " + last, " xid 79; unrelated_line"},
                {last, " xid 79"},
                {"NVRM: GPU at PCI:0000:5d:00: GPU-0a1b2c3d", "unrelated_line"},
                {"NVRM: GPU Board Serial Number: 1", "unrelated_line"}});
}

TEST(Kernel, AnSxidIsNoXid) {
  expect_outcomes(kSyslog + "nvidia-nvswitch2: SXid (PCI:0000:c4:00.0): ",
                  {{"20034, Fatal, Link 17 LTSSM Fault Up", "0000:c4:00 nvlink fatal"},
                   {"00079, Non-fatal, Link 17 (First)", "0000:c4:00 nvlink warning"},
                   {"23017, Non-fatal, Link 17", "0000:c4:00 nvlink fatal"},
                   {"20034, Severity 1 Engine instance 17", "repeated"},
                   {"20034, Data {0x1, 0x2}", "repeated"}});
}

TEST(Kernel, AmdgpuIsReadByItsWording) {
  const std::string in = " hardware errors detected in ";
  expect_outcomes(
      kSyslog + "amdgpu 0000:47:00.0: ",
      {{"amdgpu: {6}socket: 2, die: 0, 1 new uncorrectable" + in + "umc block",
        "0000:47:00 memory fatal"},
       {"{6} socket: 0, die: 1, 3 new correctable" + in + "xgmi_wafl block",
        "0000:47:00 nvlink warning"},
       {"socket: 0, die: 1, 1 new deferred" + in + "gfx block", "0000:47:00 gpu warning"},
       {"socket: 2, die: 1, 4 uncorrectable" + in + "total in umc block", "repeated"},
       {"amdgpu: 2 uncorrectable" + in + "umc block", "0000:47:00 memory fatal"},
       {"amdgpu: 0 uncorrectable" + in + "umc block", "unrelated_line"},
       {"uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!", "0000:47:00 gpu fatal"},
       {"amdgpu: [Hardware Error]: aca entry[00].STATUS=0xb0", "repeated"},
       {"amdgpu: ring gfx_0.0.0 timeout, but soft recovered", "0000:47:00 gpu warning"},
       {"amdgpu: MES failed to response msg=3", "0000:47:00 gpu warning"},
       {"amdgpu: GPU reset begin!. Source:  1", "0000:47:00 gpu fatal"},
       {"amdgpu: GPU reset(2) succeeded!", "repeated"},
       {"amdgpu: GPU reset(2) failed", "0000:47:00 gpu fatal"},
       {"amdgpu: [gfxhub] page fault (src_id:0)", "0000:47:00 application application"},
       {"amdgpu: ring sdma0 uses VM inv eng 12 on hub 0", "unrelated_line"},
       {"amdgpu: MEM ECC is active.", "unrelated_line"}});
  EXPECT_EQ(outcome(kSyslog + "[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ring sdma0 timeout, s"),
            " gpu warning");
}

TEST(Kernel, EveryEnvelopeGivesTheSameFault) {
  const std::string text = "NVRM: Xid (PCI:0000:5d:00): 79, GPU has fallen off the bus.";
  const NodeEvent expected = node_event(kSyslog + text);
  for (const auto& [before, after] : Cases{
           {"[Mon Mar  2 14:29:41 2026] ", ""},
           {"[Mo Mär  2 14:29:41 2026] ", ""},
           {"maalis 02 14:29:41 gx010 kernel: ", ""},
           {" 3월 02 14:29:41 gx010 kernel: ", ""},
           {"Mon 2026-03-02 06:29:41 PST gx010 kernel: ", ""},
           {"lun. 2026-03-02 17:29:41 +03 gx010 kernel: ", ""},
           {"\033[32mMar \u00a02\u00a014:29:41\033[0m gx010 kernel: \033[1;31m", "\033[0m"},
           {std::string(3, '\0') + kSyslog, ""},
           {"1772461781.000000 gx010 kernel: ", ""},
           {"<4>1 2026-03-02T14:29:41Z gx010.east.example kernel - - - ", ""},
           {R"({"__REALTIME_TIMESTAMP":"1772461781000000","_HOSTNAME":"gx010","MESSAGE":")", "\"}"},
           {R"({"@timestamp":1772461781.0,"msg":")", "\"}"},
           {R"({"timestamp":"2026-03-02T14:29:41Z","host":"gx010","message":")", "\"}"}}) {
    EXPECT_EQ(node_event(StrCat(before, text, after), "node=gx010"), expected) << before;
  }
}

TEST(Kernel, AMissingHostOrTimeComesWithItsRemedy) {
  const std::string line = "[ 8123.004211] NVRM: Xid (PCI:0000:5d:00): 79, gone";
  EXPECT_THAT(rejection_of(line).cause, HasSubstr("--set node="));
  EXPECT_THAT(decode(line, with_settings("node=n")).rejections.at(0).cause,
              HasSubstr("journalctl"));
}

TEST(Kernel, ABugReportGivesTheYearZoneAndHostOfItsLines) {
  const Decoded decoded = decode(sample("kernel/bug_report.log"), with_settings(""));
  ASSERT_EQ(decoded.events.size(), 2);
  EXPECT_EQ(format_time(time_of(decoded.events[0])), "2023-05-09T04:14:07Z");
  const auto& only_in_dmesg = std::get<NodeEvent>(decoded.events[1].body);
  EXPECT_EQ(format_time(only_in_dmesg.time), "2023-05-10T04:00:00Z");
  EXPECT_EQ(only_in_dmesg.node, "gx010");
}

const std::string kHealth = R"({"nodeName":"gx010","generatedTimestamp":"2026-03-02T14:00:00Z",)";
const std::string kOneGpu =
    R"(,"entitiesImpacted":[{"entityType":"GPU_UUID","entityValue":"GPU-0a"},
    {"entityType":"PCI","entityValue":"0000:5D:00.0"},{"entityType":"SM","entityValue":"2"}]})";

TEST(Nvsentinel, FaultsAreNamedAsTheKernelNamesThem) {
  expect_outcomes(
      kHealth + R"("checkName":)",
      {{R"("SysLogsXIDError","isFatal":true,"errorCode":["79"])", "0000:5d:00 xid 79"},
       {R"("GpuXidError","errorCode":["XID-48","63"])", "0000:5d:00 xid 48; 0000:5d:00 xid 63"},
       {R"("SysLogsXIDError","errorCode":["145.RLW"])", "0000:5d:00 xid 145 warning"},
       {R"("SysLogsSXIDError","isFatal":true,"errorCode":["79"])", "0000:5d:00 nvlink fatal"},
       {R"("SysLogsGPUFallenOff","isFatal":true)", "0000:5d:00 xid 79"},
       {R"("GpuThermalWatch","errorCode":["DCGM_FR_X"])", "0000:5d:00 thermal warning"},
       {R"("SysLogsXIDError","errorCode":["149"],"metadata":{"JOURNAL_MESSAGE":
          "NVRM: Xid (PCI:0000:5d:00): 149, NETIR Fatal XC0 i1 Link 04"})",
        "injected_fault"},
       {R"("GpuAllWatch","isFatal":true,"message":"Detected XID 79 for GPU 3")",
        "0000:5d:00 xid 79"},
       {R"("GpuNvswitchWatch","message":"Detected SXID 79")", "0000:5d:00 nvlink warning"},
       {R"("CSPMaintenance","isFatal":true)", "unrelated_record"},
       {R"("GpuMemWatch","isHealthy":"perhaps")", "rejected isHealthy"}},
      kOneGpu);
}

TEST(Nvsentinel, AHealthyCheckRepairsOnlyWhatItLooksAt) {
  const std::string healthy = kHealth + R"("isHealthy":true,"isFatal":true,"checkName":)";
  EXPECT_EQ(outcome(healthy + R"("GpuMemWatch")" + kOneGpu), "repaired 0000:5d:00");
  EXPECT_EQ(node_event(healthy + R"("GpuMemWatch"})").check, "GpuMemWatch");
  expect_outcomes(healthy,
                  {{R"("GpuThermalWatch")", "repaired "},
                   {R"("SysLogsSXIDError")", "repaired  nvlink"},
                   {R"("SysLogsXIDError")",
                    "repaired  gpu; repaired  memory; repaired  nvlink; repaired  pcie; "
                    "repaired  driver"}},
                  "}");
}

TEST(Nvsentinel, BareBatchedAndCloudEventsAgreeWhateverTheirId) {
  const std::string event = R"({"nodeName":"n","checkName":"GpuMemWatch","generatedTimestamp":)";
  const std::string bare = event + R"("2026-03-02T14:29:55.5Z"})";
  const NodeEvent expected = node_event(bare);
  EXPECT_EQ(node_event(R"({"events":[)" + event + R"({"seconds":1772461795,"nanos":500000000}}]})"),
            expected);
  const std::string cloud = R"({"type":"com.nvidia.nvsentinel.healthevents.v1","id":"7",
      "time":"2026-03-03T00:00:00Z","data":{"metadata":{"cluster":"aster"},"healthEvent":)" +
                            bare + "}}";
  EXPECT_EQ(node_event(cloud), expected);
  EXPECT_EQ(decode(cloud, with_settings("")).events.at(0).cluster, "aster");
  EXPECT_EQ(outcome(event + R"("soon"})"), "rejected generatedTimestamp");
}

TEST(Dcgm, EachSampleOfTheGaugeIsPassedOn) {
  expect_outcomes(
      R"({"name":"DCGM_FI_DEV_XID_ERRORS","timestamp":"2026-03-02T14:30:00Z","labels":{"gpu":"3")",
      {{R"(,"Hostname":"n","pci_bus_id":"00000000:5D:00.0"},"value":"79"})", "0000:5d:00 xid 79"},
       {R"(,"hostname":"n","UUID":"GPU-0a"},"value":"0"})", "GPU-0a xid 0"},
       {R"(,"node":"n"},"value":"31"})", "3 xid 31"},
       {R"(,"node":"n"},"value":"NaN"})", "null_reading"},
       {R"(,"node":"n"},"value":"140737488355328"})", "null_reading"},
       {R"(,"node":"n"},"value":"9223372036854775794"})", "null_reading"},
       {R"(},"value":"31"})", "rejected node"}});
}

TEST(Dcgm, TelegrafCarriesTheGaugeInBothOfItsLayouts) {
  expect_outcomes("",
                  {{"DCGM_FI_DEV_XID_ERRORS,Hostname=n,gpu=3 gauge=79", "3 xid 79"},
                   {"prometheus,Hostname=n,gpu=3 DCGM_FI_DEV_XID_ERRORS=79", "3 xid 79"}},
                  " 1772461800000000000");
}

/// Checks that `log` yields these native events of job 7, each given without its job and type.
void expect_events(const std::string& log, const Cases& events, std::string_view more = "") {
  std::string native;
  for (const auto& [type, fields] : events) {
    native += StrCat(R"({"job":7,"type":"job.)", type, R"(","time":"2026-03-02T)", fields, "}\n");
  }
  const Decoded decoded = decode(log, with_settings("job=7" + std::string{more}));
  EXPECT_EQ(decoded.events, decode(native, with_settings("")).events) << log;
  EXPECT_EQ(decoded.events.size(), events.size());
  EXPECT_THAT(decoded.rejections, testing::IsEmpty());
}

const std::string kIteration = " iteration 10/ 20 | elapsed time per iteration (ms): nan |\n";

TEST(Megatron, ALogGivesItsResumeProgressAndCheckpoint) {
  expect_events(sample("training/megatron.log"),
                {{"resumed", R"(14:13:40Z","step":4100)"},
                 {"progress", R"(14:20:07.250Z","step":4200,"throughput":256,"unit":"samples",
                    "batch_size":1024,"total_steps":90000)"},
                 {"error", R"(14:20:07.250Z","error":"nan_loss")"},
                 {"checkpoint", R"(14:20:38.5Z","step":4200,"duration_s":30.5)"}});
}

TEST(Megatron, OnlyALogThatShowsAFreshStartResumesAtZero) {
  const std::string begins = "[before the start of training step] datetime: 2026-03-02 15:00:00\n";
  expect_events(begins, {});
  expect_events("[after megatron is initialized] datetime: 2026-03-02 14:59:00\n" + begins,
                {{"resumed", R"(14:00:00Z","step":0)"}}, "&time_zone=Europe/Berlin");
}

TEST(Megatron, LinesWithoutATimeTakeTheirEnvelopes) {
  const std::string at = "Mar  2 14:00:0";
  expect_events(at + "1 n py: 0: successfully loaded checkpoint from /c at iteration 5\n" + at +
                    "2 n py: saving checkpoint at iteration 5 to /c\n" + at + "3 n py: 12: " +
                    kIteration + at + "4 n py: successfully saved checkpoint from iteration 5",
                {{"resumed", R"(14:00:01Z","step":5)"},
                 {"progress", R"(14:00:03Z","step":10,"total_steps":20)"},
                 {"checkpoint", R"(14:00:04Z","step":5)"}});  // Saved while training went on.
  EXPECT_EQ(decode(kIteration, with_settings("job=7")).rejections.at(0).field, "time");
}

TEST(Torchtitan, ALogGivesStepsDoneAndNoPerGpuThroughput) {
  expect_events(sample("training/torchtitan.log"),
                {{"resumed", R"(14:13:40Z","step":4100,"batch_size":64,"seq_len":8192,
                    "total_steps":9000,"unit":"tokens")"},
                 {"progress", R"(14:20:07.250Z","step":4200)"},
                 {"checkpoint", R"(14:20:13Z","step":4200,"duration_s":5.5)"}});
}

TEST(Torchtitan, ValidationIsNoStepAndStagingNoCheckpoint) {
  const std::string prefix = "2026-03-02 14:00:00,000 - root - INFO - ";
  expect_events(prefix + "validate step: 9  loss: 2.1  tps: 9,000", {});
  expect_events(prefix + "step:  9  loss: inf  wps: 9,000",
                {{"progress", R"(14:00:00Z","step":9)"}});
  expect_events(prefix + "Finished staging the checkpoint in 2.00 seconds.",
                {{"paused", R"(14:00:00Z","duration_s":2,"reason":"checkpoint staging")"}});
  const Decoded alone =
      decode(prefix + "Finished saving the checkpoint in 2.00", with_settings("job=7"));
  EXPECT_THAT(alone.warnings.at(0).message, HasSubstr("name no step"));
}

TEST(Megatron, UndatedLinesAreDatedByTheirDurations) {
  expect_events(sample("training/megatron_undated.log"),
                {{"resumed", R"(14:00:00Z","step":0,"world_size":16)"},
                 {"progress", R"(14:01:00Z","step":10,"total_steps":20)"},
                 {"checkpoint", R"(14:01:20Z","step":10,"duration_s":20)"},
                 {"progress", R"(14:02:20Z","step":20,"total_steps":20)"}});
}

TEST(Megatron, ASaveMayBeLoggedBeforeItsStep) {
  expect_events(
      "0: [2026-03-02 14:00:01] saving checkpoint at iteration 10 to /c\n"
      "7: [2026-03-02 14:00:00]" +
          kIteration +
          "0: [2026-03-02 14:00:31] successfully saved checkpoint from iteration 10 to /c",
      {{"progress", R"(14:00:00Z","step":10,"total_steps":20)"},
       {"checkpoint", R"(14:00:31Z","step":10,"duration_s":30)"}});
}

TEST(Megatron, AnUntimedEvaluationIsTheGapBetweenTwoDates) {
  const auto line = [](const std::string& clock, int step) {
    return StrCat("[2026-03-02 ", clock, "] iteration ", step,
                  "/ 90 | elapsed time per iteration (ms): 6000.0 |\n");
  };
  expect_events(
      line("14:00:00", 10) + " validation loss at iteration 10 |\n" + line("14:01:45", 20),
      {{"progress", R"(14:00:00Z","step":10,"total_steps":90)"},
       {"paused", R"(14:00:45Z","duration_s":45,"reason":"evaluation")"},
       {"progress", R"(14:01:45Z","step":20,"total_steps":90)"}});
}

TEST(Torchtitan, AStagedCheckpointIsDurableWhenTheNextBegins) {
  const auto at = [](int second) {
    return StrCat("\n[titan] 2026-03-02 14:00:", second, ",000 - ");
  };
  expect_events(at(10) + "step: 5  loss: 2  tps: 1" + at(12) +
                    "Finished staging the checkpoint in 2.00 seconds." + at(15) +
                    "validate step: 5  loss: 2  tps: 1" + at(20) + "step: 10  loss: 2  tps: 1" +
                    at(21) + "Staging the checkpoint.",
                {{"progress", R"(14:00:10Z","step":5)"},
                 {"paused", R"(14:00:12Z","duration_s":2,"reason":"checkpoint staging")"},
                 {"paused", R"(14:00:15Z","duration_s":3,"reason":"evaluation")"},
                 {"progress", R"(14:00:20Z","step":10)"},
                 {"checkpoint", R"(14:00:21Z","step":5)"}});
}

TEST(HuggingFace, TheBarIsDatedFromTheLastLineBeforeIt) {
  expect_events(sample("training/hugging_face.log"),
                {{"resumed", R"(14:00:01Z","step":400,"batch_size":64,"total_steps":1000)"},
                 {"progress", R"(14:00:01Z","step":400)"},
                 {"progress", R"(14:01:41Z","step":500)"},
                 {"paused", R"(14:02:11Z","duration_s":30,"reason":"evaluation")"},
                 {"checkpoint", R"(14:02:31Z","step":500,"duration_s":20)"},
                 {"progress", R"(14:04:11Z","step":600)"}});
}

TEST(HuggingFace, WithoutABarADatedLossGivesItsStepByItsEpoch) {
  const std::string log = sample("training/hugging_face.log");
  expect_events(
      log.substr(0, log.find("  0%|")) + "03/02/2026 14:05:00 - {'loss': 2, 'epoch': 0.7}",
      {{"resumed", R"(14:00:01Z","step":400,"batch_size":64,"total_steps":1000)"},
       {"progress", R"(14:05:00Z","step":700)"}});
}

TEST(Lightning, StepsAreTheBarsBatchesOverAllEpochs) {
  expect_events(sample("training/lightning.log"),
                {{"resumed", R"(14:00:10Z","step":0,"world_size":8)"},
                 {"progress", R"(14:00:10Z","step":0)"},
                 {"progress", R"(14:01:50Z","step":100)"},
                 {"paused", R"(14:02:00Z","duration_s":10,"reason":"evaluation")"},
                 {"checkpoint", R"(14:02:00Z","step":100)"},
                 {"progress", R"(14:02:50Z","step":150)"}});
}

TEST(Nemo, AProcessResumesOneStepBeforeItsFirst) {
  const std::string job = R"(,"total_steps":100,"batch_size":16,"unit":"samples")";
  expect_events(sample("training/nemo.log"),
                {{"resumed", R"(14:00:00Z","step":50)"},
                 {"progress", R"(14:00:08Z","step":51,"throughput":2)" + job},
                 {"progress", R"(14:00:12Z","step":52,"throughput":4)" + job},
                 {"paused", R"(14:00:17Z","duration_s":5,"reason":"checkpoint staging")"},
                 {"progress", R"(14:00:21Z","step":53,"throughput":4)" + job},
                 {"checkpoint", R"(14:00:22Z","step":52)"}});
  expect_events(
      sample("training/dllogger.log"),
      {{"resumed", R"(14:00:00Z","step":7,"batch_size":64)"},
       {"progress", R"(14:00:40Z","step":8,"throughput":1.6,"batch_size":64,"unit":"samples")"},
       {"error", R"(14:00:40Z","error":"nan_loss")"}});
}

TEST(Mlperf, ARunIsFinishedWhereItStops) {
  expect_events(sample("training/mlperf.log"),
                {{"resumed", R"(14:00:00Z","step":0)"},
                 {"progress", R"(14:01:40Z","step":48,"batch_size":8)"},
                 {"paused", R"(14:02:00Z","duration_s":20,"reason":"evaluation")"},
                 {"progress", R"(14:02:01Z","step":48,"total_steps":48)"}});
}

TEST(Torchrun, OnlyARootCauseThatWasNotTerminatedNamesItsRankAndNoTextIsKept) {
  expect_events(sample("training/torchrun.log"),
                {{"error", R"(14:00:00Z","reason":"signal 6","rank":13,"node":"gx011")"},
                 {"error", R"(14:00:00Z","error":"cuda_oom")"}});
}

TEST(Training, AnErrorOfNoJobIsAnUnrelatedLine) {
  EXPECT_EQ(outcome("Mar  2 14:29:41 gx010 dockerd[7]: write: No space left on device"),
            "unrelated_line");
}

TEST(Training, AFileIsNamedAfterItsJob) {
  for (const auto& [name, job] : Cases{{"slurm-73.out", "73"},
                                       {"slurm-7312_4.out.gz", "7312_4"},
                                       {"llama-70b-7312.err", "7312"},
                                       {"rank-12.out", ""},
                                       {"train-7312.log", ""}}) {
    DecodeOptions options = with_settings("");
    options.file_name = name;
    EXPECT_EQ(absl::StrJoin(decode(sample("training/nanogpt.log"), options).job_ids(), ""), job);
  }
}

TEST(Training, WhateverComesBeforeOrBetweenItsStepsIsSkipped) {
  std::string preamble = "config:\n{\n  \"zero\": {\"stage\": 1},\n  \"type\": \"Adam\"\n}\n";
  preamble += "{'lr': 0.1}\n{\"seed\": None}\n[{\"lr\": 1}] loaded\n";
  for (int line = 0; line < 500; ++line) {
    preamble += "  an_argument ........ 1\n";
  }
  expect_events(preamble + sample("training/nanogpt.log") + preamble,
                {{"progress", R"(14:00:00Z","step":11)"}});
}

TEST(Training, JobsInOneInputAreKeptApartAndNoJobIsAClearError) {
  const auto line = [](const std::string& job, const std::string& text) {
    return StrCat(R"({"@timestamp":1772461781,"jobid":")", job, R"(","log":")", text, "\"}\n");
  };
  const Decoded decoded =
      decode(line("a", "step: 1 loss: 1 tps: 1") + line("b", "step: 2 loss: 1 tps: 1") +
                 line("a", "Finished saving the checkpoint in 1 seconds"),
             with_settings(""));
  EXPECT_THAT(decoded.job_ids(), ElementsAre("a", "b", "a"));
  EXPECT_EQ(decoded.job(2).event.step, 1);
  EXPECT_THAT(rejection_of(kIteration).cause, HasSubstr("--job"));
}

}  // namespace
}  // namespace fleetpulse::formats
