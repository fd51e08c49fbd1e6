#include <algorithm>
#include <map>
#include <random>

#include "connectors/formats/settings.h"
#include "connectors/formats/slurm/values.h"
#include "tests/connectors/formats/decoded.h"

namespace fleetpulse::formats {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Cells = std::map<std::string, std::string>;

const DecodeOptions kLater{.arrival = kMorning + 300 * kDay};
const Cells kAttempt{{"JobIDRaw", "7312"},
                     {"Cluster", "aster"},
                     {"JobName", "lm"},
                     {"User", "u1"},
                     {"Account", "nlp"},
                     {"QOS", "high"},
                     {"State", "NODE_FAIL"},
                     {"Eligible", "2026-03-01T09:58:00"},
                     {"Start", "2026-03-01T10:00:00"},
                     {"End", "2026-03-01T10:30:00"},
                     {"Timelimit", "1-00:00:00"},
                     {"NodeList", "gx[008-009]"},
                     {"FailedNode", "gx009"},
                     {"AllocTRES", "cpu=96,gres/gpu:h100=16,gres/gpu=16"}};

/// A table of one row: `kAttempt`, but for `changes`.
std::string sacct(Cells changes = {}) {
  changes.insert(kAttempt.begin(), kAttempt.end());
  std::string header;
  std::string row;
  for (const auto& [heading, cell] : changes) {
    header += heading + '|';
    row += cell + '|';
  }
  return header + '\n' + row + '\n';
}

/// A record of the same attempt, with `more` members, which take precedence.
std::string jobcomp(std::string_view more) {
  return "{" + std::string{more} +
         R"(,"jobid":7312,"cluster":"aster","job_name":"lm","username":"u1","account":"nlp",
         "qos":"high","@eligible":"2026-03-01T09:58:00","@start":"2026-03-01T10:00:00",
         "time_limit":86400,"nodes":"gx[008-009]","het_job_id":0,
         "tres_alloc":"gres/gpu=16,gres/gpu:h100=16"})";
}

constexpr std::string_view kFinish =
    R"("@end":"2026-03-01T10:30:00","state":"NODE_FAIL","failed_node":"gx009")";

DecodeOptions in_berlin() {
  return configure(kLater, {{"time_zone", "Europe/Berlin"}});
}

JobEvent event_of(std::string_view bytes, const DecodeOptions& options = kOptions) {
  const Decoded decoded = decode(bytes, options);
  EXPECT_THAT(decoded.rejections, IsEmpty()) << bytes;
  EXPECT_EQ(decoded.events.size(), 1) << bytes;
  return decoded.job().event;
}

TEST(SlurmValues, CountEachGpuOnce) {
  const auto count = [](std::string_view list) {
    return parse_tres(list).value_or(Gpus{-1}).count;
  };
  EXPECT_EQ(count("gres/gpu:l40s=2"), 2);
  EXPECT_EQ(count("gres/gpu:h100=8,gres/gpu=8"), 8);
  EXPECT_EQ(count("gres/gpu:a100=2,gres/gpu:h100=4,gres/gpumem=0"), 6);
  EXPECT_EQ(count("mem=1.50T,gres/gpuutil=90,gres/gpumem=80G"), 0);
  EXPECT_DOUBLE_EQ(count("gres/gpu=2,gres/gpu:a100_3g.20gb=2"), 6.0 / 7);
  EXPECT_EQ(count("gres/gpu=many"), -1);
  EXPECT_EQ(count("cpu=4,gres/gp"), -1);
}

TEST(SlurmValues, NameHardwareOnlyWhereAllGpusAreOfOneType) {
  const auto type = [](std::string_view list) { return parse_tres(list).value_or(Gpus{}).type; };
  EXPECT_EQ(type("gres/gpu=2,gres/gpu:1g.10gb=2"), "1g.10gb");
  EXPECT_EQ(type("gres/gpu:a100=2,gres/gpu:h100=4,gres/gpu:a100=1"), "");
  EXPECT_EQ(type("gres/gpu=6,gres/gpu:h100=4"), "");
}

TEST(SlurmValues, ReadEveryFormOfDuration) {
  for (const auto& [text, seconds] : std::map<std::string, double>{{"30", 1800},
                                                                   {"30:00", 1800},
                                                                   {"01:00:05", 3605},
                                                                   {"2-03", 183'600},
                                                                   {"2-03:04", 183'840},
                                                                   {"2-03:04:05", 183'845}}) {
    EXPECT_EQ(parse_slurm_duration(text), seconds) << text;
  }
  for (const std::string_view text : {"", "UNLIMITED", "Partition_Limit", "1:2:3:4", "-1"}) {
    EXPECT_EQ(parse_slurm_duration(text), std::nullopt) << text;
  }
}

TEST(SlurmValues, ReadEverySpellingOfNodeState) {
  for (const std::string_view text :
       {"mix", "IDLE", "idle~", "mixed-", "idle+cloud+planned", "alloc#",
        "mixed+not_responding+powering_up", "idle+powered_down+not_responding"}) {
    EXPECT_EQ(parse_node_state(text), NodeState::kUp) << text;
  }
  for (const std::string_view text :
       {"drng", "allocated+drain", "idle$", "maint", "down+not_responding+reboot_issued"}) {
    EXPECT_EQ(parse_node_state(text), NodeState::kDrained) << text;
  }
  for (const std::string_view text :
       {"down+drain", "idle*", "idle+not_responding", "failg", "down~", "down+powering_up"}) {
    EXPECT_EQ(parse_node_state(text), NodeState::kDown) << text;
  }
  EXPECT_EQ(parse_node_state("*"), std::nullopt);
}

TEST(Slurm, FinishRecordsAndRowsEqualTheirNativeTwin) {
  const Decoded native = decode(R"({"type":"job.ended","cluster":"aster","job":7312,
      "time":"2026-03-01T10:30:00Z","started":"2026-03-01T10:00:00Z",
      "submitted":"2026-03-01T09:58:00Z","state":"node_fail","node":"gx009","gpus":16,
      "hardware":"h100","nodes":"gx008,gx009","workload":"nlp/u1/lm","user":"u1","team":"nlp",
      "priority":"high","time_limit_s":86400})");
  ASSERT_EQ(native.events.size(), 1);
  EXPECT_EQ(decode(sacct()).events, native.events);
  EXPECT_EQ(decode(jobcomp(kFinish) + '\0', in_berlin()).events, native.events);
}

TEST(Slurm, AllThreeSourcesGiveOneStart) {
  const Decoded start = decode(jobcomp(R"("state":null)"));
  EXPECT_EQ(start.job().event.type, JobEventType::kStarted);
  EXPECT_EQ(decode(sacct({{"State", "RUNNING"}, {"End", "Unknown"}})).events, start.events);
  EXPECT_EQ(decode("CLUSTER: aster\n"
                   "JOBID|USER|ACCOUNT|QOS|ST|ELIGIBLE_TIME|START_TIME|END_TIME|TIME_LIMIT|"
                   "NODELIST|TRES_ALLOC|NAME\n"
                   "7312|u1|nlp|high|R|1772359080|1772359200|1772445600|1-00:00:00|gx[008-009]|"
                   "gres/gpu:h100=16|lm")
                .events,
            start.events);
}

TEST(Slurm, RequeuesAndResizesEndAnAttemptWithoutFailingIt) {
  for (const std::string state : {"PENDING", "REQUEUED", "RESIZING"}) {
    const JobEvent end = event_of(sacct({{"State", state}, {"Eligible", "2026-03-01T10:32:00"}}));
    EXPECT_EQ(end.state, EndState::kCancelled);
    EXPECT_EQ(end.started, kMorning);
    EXPECT_EQ(end.submitted, std::nullopt);
    EXPECT_EQ(event_of(jobcomp(R"("@end":"2026-03-01T10:30:00","state":")" + state + '"')).reason,
              end.reason);
  }
}

TEST(Slurm, AJobThatNeverRanIsNoAttempt) {
  Cells cancelled{{"State", "CANCELLED by 4021"},
                  {"Start", "None"},
                  {"NodeList", "None assigned"},
                  {"AllocTRES", ""}};
  EXPECT_THAT(decode(sacct(cancelled)).skips, ElementsAre(SkipReason::kNeverRan));
  cancelled["ReqTRES"] = "gres/gpu=8";
  EXPECT_EQ(event_of(sacct(cancelled)).started, std::nullopt);  // It ends the wait.
  EXPECT_EQ(event_of(sacct({{"End", "2026-03-01T10:00:00"}})).started, std::nullopt);
  EXPECT_EQ(event_of(jobcomp(std::string{kFinish} + R"(,"nodes":null)")).started, std::nullopt);
}

TEST(Slurm, SkipsSayWhy) {
  const auto skips = [](const Cells& changes) { return decode(sacct(changes)).skips; };
  EXPECT_THAT(skips({{"JobIDRaw", "7312.batch"}}), ElementsAre(SkipReason::kJobStep));
  EXPECT_THAT(skips({{"AllocTRES", "cpu=4"}}), ElementsAre(SkipReason::kNoGpus));
  EXPECT_THAT(skips({{"AllocTRES", "cpu=4"}, {"Partition", "GPU-long"}}),
              ElementsAre(SkipReason::kUntrackedGpus));
}

TEST(Slurm, GenericNamesShareNoWorkload) {
  for (const std::string name : {"bash", "wrap", ""}) {
    EXPECT_EQ(event_of(sacct({{"JobName", name}})).descriptors->workload, "");
  }
}

TEST(Slurm, JsonOfEveryVersionEqualsTheTable) {
  const auto number = [](const std::string& digits, bool is_wrapped) {
    return is_wrapped ? R"({"set":true,"infinite":false,"number":)" + digits + '}' : digits;
  };
  for (const bool is_new : {false, true}) {
    const std::string job =
        R"({"job_id":7312,"cluster":"aster","name":"lm","user":"u1","account":"nlp","qos":"high",
        "nodes":"gx[008-009]","failed_node":"gx009","state":{"current":)" +
        std::string{is_new ? R"(["FAILED","LAUNCH_FAILED"])" : R"("FAILED")"} +
        R"(},"exit_code":{"return_code":)" + number("3", is_new) + R"(},"time":{"limit":)" +
        number("1440", is_new) + R"(,"eligible":1772359080,"start":1772359200,"end":1772361000},
        "tres":{"allocated":[{"type":"cpu","count":96},{"type":"gres","name":"gpu:h100","count":16}]}})";
    const std::string head =
        is_new ? R"({"jobs":[)" : R"({"meta":{"Slurm":{}},"errors":[],"jobs":[)";
    const Decoded expected = decode(sacct({{"State", "FAILED"}, {"ExitCode", "3:0"}}));
    EXPECT_EQ(decode(head + job + "]}").events, expected.events);
    EXPECT_EQ(decode(head + job + "]}", configure(kOptions, {{"format", "sacct"}})).events,
              expected.events);
    EXPECT_EQ(decode(head + job + ',' + job.substr(0, 40)).events, expected.events);
  }
  EXPECT_THAT(decode(R"({"jobs":[],"meta":{"slurm":{}},"errors":[]})").rejections, IsEmpty());
}

TEST(Slurm, SharesOfAGpuAreSizedByTheirNode) {
  const std::string nodes = "NODELIST|STATE|GRES\ngx008|mix|gpu:a100:4,shard:a100:32,mps:400\n";
  const auto gpus = [](const std::string& before, const std::string& tres) {
    const Decoded decoded = decode(before + sacct({{"AllocTRES", tres}}));
    return decoded.job(decoded.events.size() - 1).event.descriptors->gpus;
  };
  EXPECT_EQ(gpus(nodes, "gres/shard=2,gres/shard:a100=2"), 0.25);
  EXPECT_EQ(gpus(nodes, "gres/mps=50"), 0.5);
  EXPECT_EQ(gpus("", "gres/mps=50"), std::nullopt);
}

TEST(Sacct, JoinsTheLinesOfASubmitLineWhereverItsColumnIs) {
  const std::string script = "sbatch --wrap a |\n\n 7 b || c\nd";
  std::vector<std::pair<std::string, std::string>> columns{kAttempt.begin(), kAttempt.end()};
  std::erase_if(columns, [](const auto& column) { return column.first == "JobName"; });
  const auto table = [&](std::optional<std::size_t> place) {
    std::string header;
    std::string row;
    for (std::size_t index = 0; index < columns.size(); ++index) {
      header += columns[index].first + (index == place ? "|SubmitLine|" : "|");
      row += columns[index].second + (index == place ? '|' + script + '|' : "|");
    }
    return header + '\n' + row + '\n' + row + '\n';
  };
  // From after JobIDRaw, which is where a row is known to have begun.
  for (std::size_t place = 6; place + 2 < columns.size(); ++place) {
    const Decoded decoded = decode(table(place));
    EXPECT_EQ(decoded.events, decode(table(std::nullopt)).events) << table(place);
    EXPECT_THAT(decoded.rejections, IsEmpty()) << table(place);
  }
}

TEST(Sacct, ReadsATableThatASpreadsheetSaved) {
  for (const std::string above : {"", "sep=,\n", "March,,,,,\n,,,,,\n"}) {
    const Decoded decoded = decode(above + "Job ID,User,State,Start,End,AllocTRES\n" +
                                   R"(1.0,u1,FAILED,1772359200,1772359260,"cpu=1,gres/gpu=2")");
    EXPECT_THAT(decoded.job_ids(), ElementsAre("1")) << above;
    EXPECT_EQ(decoded.job().event.descriptors->gpus, 2);
  }
}

TEST(Slurm, RejectionsNameTheField) {
  EXPECT_EQ(rejection_of(jobcomp(R"("state":"FAILED")")).field, "@end");
  EXPECT_EQ(rejection_of(sacct({{"State", "EXPLODED"}})).field, "State");
  EXPECT_EQ(rejection_of(sacct({{"End", "Unknown"}})).field, "End");
  EXPECT_EQ(rejection_of(sacct({{"JobIDRaw", "7.31E+03"}})).field, "JobIDRaw");
  EXPECT_THAT(rejection_of(sacct({{"Start", "Ystday 10:00"}})).cause,
              HasSubstr("SLURM_TIME_FORMAT"));
}

TEST(Sacct, ReadsAnyOrderOfColumnsWithOrWithoutHeaderOrLastDelimiter) {
  std::mt19937 random{4};  // NOLINT(bugprone-random-generator-seed,cert-*)
  std::vector<std::pair<std::string, std::string>> columns{kAttempt.begin(), kAttempt.end()};
  for (int round = 0; round < 300; ++round) {
    std::ranges::shuffle(columns, random);
    const std::string name = std::array{"lm", "a|b", "a||FAILED|7", "|a"}[random() % 4];
    std::string header;
    std::string row;
    SettingList settings;
    for (const auto& [heading, cell] : columns) {
      header += heading + '|';
      row += (heading == "JobName" ? name : cell) + '|';
      settings.emplace_back("columns", heading + "%30");
    }
    if (random() % 2 == 0) {
      header.pop_back();
      row.pop_back();
    }
    const Decoded expected = decode(sacct({{"JobName", name}}));
    ASSERT_EQ(expected.job().event.descriptors->workload, "nlp/u1/" + name);
    ASSERT_EQ(decode(row, configure(kOptions, settings)).events, expected.events) << header << row;
    ASSERT_EQ(decode(header.append("\r\n").append(row)).events, expected.events) << header;
  }
}

TEST(Sacct, PlacesDelimitersInSeveralCellsOrSaysThatItCannot) {
  const Cells piped{{"JobName", "a|b"}, {"Constraints", "x|y"}, {"SubmitLine", "sbatch -J a|b"}};
  EXPECT_THAT(rejection_of("JobID|State|Start|End|AllocTRES|JobName|User|Comment\n"
                           "1|FAILED|None|1772359200||a|b|c|d")
                  .cause,
              HasSubstr("unclear"));
  EXPECT_EQ(decode(sacct(piped)).events, decode(sacct({{"JobName", "a|b"}})).events);
}

TEST(Sacct, LineBreaksInANameCostNoOtherRow) {
  const std::string rest = "|FAILED|1772359200|1772359260|gres/gpu=1|lm\n";
  const Decoded decoded = decode("Job ID|State|Start|End|AllocTRES|JobName\n1" + rest +
                                 "JobID State Start\nCLUSTER: other\n2" + rest);
  EXPECT_THAT(decoded.job_ids(), ElementsAre("1", "2"));
  EXPECT_EQ(decoded.events.back().cluster, kDefaultCluster);
}

TEST(Sacct, RefusesAnUnusableTableOnceWithTheCommandToRun) {
  for (const std::string_view table :
       {"JobID   JobName  Partition      State\n------ ------\n1  a  b CANCELLED+\n2 a b FAILED\n",
        "JobID|JobName|Partition|State\n1|a|b|FAILED\n2|a|b|FAILED\n"}) {
    EXPECT_THAT(rejection_of(table).cause, HasSubstr("--duplicates --parsable2"));
  }
  EXPECT_THAT(rejection_of("JOBID PARTITION NAME USER ST TIME\n").cause, HasSubstr("squeue --all"));
  EXPECT_THAT(rejection_of("1|FAILED|None|None|cpu=1").cause, HasSubstr("columns"));
}

TEST(Sacct, GivesComponentsTheirNumbersAndWarnsOfArrayTasksWithout) {
  const std::string rest = "|FAILED|1772359200|1772359260|gres/gpu=1\n";
  const Decoded decoded =
      decode("JobID|State|Start|End|AllocTRES\n7500+1" + rest + "7400_3" + rest);
  EXPECT_THAT(decoded.job_ids(), ElementsAre("7501", "7400_3"));
  EXPECT_THAT(decoded.warnings.at(0).message, HasSubstr("JobIDRaw"));
  EXPECT_THAT(decode(sacct({{"JobID", "7400_3"}})).job_ids(), ElementsAre("7312"));
}

TEST(Sacct, SettlesTheHourThatComesTwice) {
  const auto span = [](const std::string& start, const std::string& end,
                       const std::string& elapsed) {
    const JobEvent event = event_of(
        sacct(
            {{"Start", "2026-10-25T" + start}, {"End", "2026-10-25T" + end}, {"Elapsed", elapsed}}),
        in_berlin());
    return format_time(event.started.value_or(Time{})).substr(11, 5) + '-' +
           format_time(event.time).substr(11, 5);
  };
  EXPECT_EQ(span("01:30:00", "02:30:00", "01:00:00"), "23:30-00:30");
  EXPECT_EQ(span("01:30:00", "02:30:00", "02:00:00"), "23:30-01:30");
  EXPECT_EQ(span("02:30:00", "04:00:00", "01:30:00"), "01:30-03:00");
  EXPECT_EQ(span("02:50:00", "02:10:00", ""), "00:50-01:10");

  const Cells open{{"State", "RUNNING"}, {"Start", "2026-10-25T02:30:00"}, {"End", "Unknown"}};
  const Decoded running = decode(sacct(open), in_berlin());
  EXPECT_THAT(running.events, IsEmpty());
  EXPECT_THAT(running.warnings.at(0).message, HasSubstr("came twice"));
}

TEST(Sacct, WarnsOfTimesThatAreStillToCome) {
  EXPECT_EQ(decode(sacct({{"End", "2026-03-01T12:00:00"}})).warnings.at(0).kind,
            WarningKind::kClockSkew);
}

TEST(Squeue, OnlyJobsThatCouldRunAreWaiting) {
  const Decoded decoded = decode(R"(JOBID|STATE|REASON|ELIGIBLE_TIME|START_TIME|TRES_ALLOC
1|PENDING|Resources|1772359200|1772369200|gres/gpu=8
2|PENDING|JobHeldUser|1772359200|N/A|gres/gpu=8
3|PENDING|Dependency|N/A|N/A|gres/gpu=8
4|PENDING|None|1772369200|N/A|gres/gpu=8
5|PENDING|launch failed requeued held|1772359200|N/A|gres/gpu=8
6_[4-9%2]|PENDING|QOSMaxGRESPerUser|1772359200|N/A|gres/gpu=8
7|COMPLETING|None|1772359200|1772359200|gres/gpu=8)");
  EXPECT_THAT(decoded.job_ids(), ElementsAre("1", "6"));
  EXPECT_THAT(decoded.rejections, IsEmpty());
  EXPECT_EQ(decoded.job().event.type, JobEventType::kSubmitted);
  EXPECT_EQ(decoded.job().event.time, kMorning);
}

TEST(Sinfo, GivesTheSameStatesWheneverADatedPollIsRead) {
  constexpr std::string_view kPoll = R"(1772359200
NODELIST|STATE|GRES|TIMESTAMP|REASON
gx[1-2]|mix|gpu:h100:8(S:0,1),nic:4|Unknown|none
gx3|drng|gpu:4|1772359000|Xid 79 | fell off
login|idle|(null)|Unknown|none)";
  const Decoded native = decode(R"(type,time,node,state,gpus,hardware,reason
node.state,1772359200,gx1,up,8,h100,
node.state,1772359200,gx2,up,8,h100,
node.state,1772359000,gx3,drained,4,,Xid 79 | fell off)");
  ASSERT_EQ(native.events.size(), 3);
  EXPECT_EQ(decode(kPoll).events, native.events);
  EXPECT_EQ(decode(kPoll, kLater).events, native.events);
}

}  // namespace
}  // namespace fleetpulse::formats
