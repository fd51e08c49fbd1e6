// Tables of jobs in the layouts of public traces and sites' exports. The rows are invented.

#include <set>

#include "connectors/formats/settings.h"
#include "tests/connectors/formats/decoded.h"

namespace fleetpulse::formats {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

Decoded read(const std::string& table, std::string_view settings = "") {
  return decode(table, configure(kOptions, parse_settings(settings)));
}

constexpr std::string_view kEpoch = "epoch=2026-03-01T08:00:00Z";

TEST(JobTables, EveryLayoutGivesTheSameAttempt) {
  const std::string epoch{kEpoch};
  const std::vector<std::pair<std::string, std::string>> tables{
      {"job_id,user,vc,gpu_num,cpu_num,node_num,state,submit_time,start_time,end_time,duration,"
       "queue\n"
       "7,u,v,4,16,1,FAILED,2026-03-01 08:00:00,2026-03-01 09:00:00,2026-03-01 10:00:00,3600,3600",
       ""},
      {"job_id,gpu_num,type,state,submit_time,start_time,end_time\n"
       "7,4,Pretrain,FAILED,2026-03-01 16:00:00+08:00,2026-03-01 17:00:00+08:00,2026-03-01 "
       "18:00:00+08:00",
       ""},
      {"type,submission_time,wait,duration,num_gpu,status\nSFT,1772352000,3600,3600,4,Failed", ""},
      {"submit_time,wait_time,run_time,wall_time,gpu_num,new_status\n0,3600.0,3600.0,7200,4,Failed",
       epoch},
      {"name,num_gpu,gpu_milli,pod_phase,creation_time,deletion_time,scheduled_time\np,8,500,"
       "Failed,0,7200,3600",
       epoch},
      {"j,2,Failed,0,3600,7200,200",
       epoch + "&columns=job_name,inst_num,status,submit_time,start_time,end_time,plan_gpu"},
      {"Job ID;Nodes;GPUs per node;Queue;End;Elapsed;Wait "
       "(h);State\n7;2;2;batch;1772359200;0-01:00:00;1;F",
       "map.wait=Wait"},
      {"id,gpu,submitted_at,wait_min,runtime_hours\n7,4,1 Mar 2026 08:00,60,1",
       "value.state=failed"},
      {"Start Date,Start Time,Wait,Duration,GPUs,Status\n2026-03-01,09:00,60 min,0 days "
       "01:00:00,4,error",
       ""},
      {"a,b,c,d,e,f,state\n0,60,60,2,4,9,x",
       epoch + "&time_unit=min&map.submitted=a&map.wait=b&map.duration=c&map.gpus=d * "
               "e&scale.gpus=0.5&map.state=f&state.9=failed&ignore=state"}};
  for (const auto& [table, settings] : tables) {
    SCOPED_TRACE(table);
    const Decoded decoded = read(table, settings);
    ASSERT_THAT(decoded.rejections, IsEmpty());
    ASSERT_THAT(decoded.events, SizeIs(1));
    const JobEvent& event = decoded.job().event;
    EXPECT_EQ(event.submitted, kMorning - 2 * kHour);
    EXPECT_EQ(event.started, kMorning - kHour);
    EXPECT_EQ(event.time, kMorning);
    EXPECT_EQ(event.state, EndState::kFailed);
    EXPECT_EQ(event.descriptors->gpus, 4);
  }
}

TEST(JobTables, WithoutAStateOrAWaitNoJobIsInterruptedAndNoWaitIsKnown) {
  const Decoded decoded =
      read("job_id,num_gpu,submit_time,iterations,duration\n0,1,0,9,60\n1,2,46080,9,60");
  ASSERT_THAT(decoded.job_ids(), ElementsAre("0", "1"));
  const JobEvent& event = decoded.job(1).event;
  EXPECT_EQ(event.state, EndState::kCompleted);
  EXPECT_EQ(event.submitted, std::nullopt);
  EXPECT_EQ(format_time(event.time), "2020-01-01T12:49:00Z");
  EXPECT_THAT(decoded.warnings.at(0).message,
              AllOf(HasSubstr("set epoch"), HasSubstr("map.state")));
}

TEST(JobTables, SpreadsheetsDaysAreNotTakenForSeconds) {
  EXPECT_EQ(read("job,gpus,start,end\n7,1,46082.375,46082.41667").job().event.time, kMorning);
}

TEST(JobTables, JobsWithoutIdsAreNamedByTheirCellsAndNotTheirPlace) {
  const std::string header = "start,duration,gpus";
  const std::string row = "\n1772352000,60,1";
  const std::vector ids = read(header + "\n1772352000,60,2" + row + row).job_ids();
  EXPECT_THAT(std::set(ids.begin(), ids.end()), SizeIs(3));
  EXPECT_THAT(read(header + row).job_ids(), ElementsAre(ids[1]));
}

TEST(JobTables, JobsThatHaveNotEndedOrNeverRanAreNoAttemptsThatEnded) {
  const Decoded decoded = read(
      "JobID,GPUs,State,Submit,Start,End,Elapsed\n"
      "1,8,RUNNING,1772352000,1772355600,Unknown,01:00:00\n"
      "2,8,PENDING,1772352000,Unknown,Unknown,00:00:00\n"
      "3,8,CANCELLED by 5,1772352000,None,1772359200,00:00:00\n"
      "4,8,Killed,1772352000,,,");
  ASSERT_THAT(decoded.job_ids(), ElementsAre("1", "1", "2", "3"));
  EXPECT_EQ(decoded.job(1).event.type, JobEventType::kStarted);
  EXPECT_EQ(decoded.job(2).event.type, JobEventType::kSubmitted);
  EXPECT_EQ(decoded.job(3).event.started, std::nullopt);
  EXPECT_THAT(decoded.skips, ElementsAre(SkipReason::kNeverRan));
}

TEST(JobTables, WhatCouldBeMisreadIsRejected) {
  const std::string header = "job,gpus,start,duration,state\n7,1,1772352000,";
  EXPECT_THAT(rejection_of(header + "60,Zapped").cause, HasSubstr("state.WORD"));
  EXPECT_THAT(rejection_of(header + "1:30,failed").cause, HasSubstr("duration"));
  EXPECT_THROW(read(header, "state.9=broken"), SettingError);
}

TEST(JobTables, UnknownHeadingsGetOneMessageWhoseMapWorks) {
  const std::string row = "\nx,4,2026-03-01 09:00:00,2026-03-01 10:00:00";
  const std::string table = "Hall 1\nAuftrag,GPU Anzahl,von,bis" + row + row;
  const Decoded decoded = read(table);
  ASSERT_THAT(decoded.rejections, SizeIs(2));
  EXPECT_THAT(decoded.rejections, Each(decoded.rejections[0]));
  EXPECT_EQ(decoded.rejections[0].line, 2);
  EXPECT_THAT(decoded.rejections[0].cause,
              AllOf(HasSubstr(R"("Auftrag", "GPU Anzahl", "von", "bis")"),
                    HasSubstr("Try --map 'gpus=GPU Anzahl' --map time=bis --map started=von")));
  EXPECT_THAT(read(table, "map.gpus=GPU Anzahl&map.time=bis&map.started=von").events, SizeIs(2));
  EXPECT_THAT(rejection_of("Zeit;Feld;Last\n13.02.2026 10:00;a;1,5").cause,
              HasSubstr("Try --map time=Zeit --map board=Feld --map watts=Last"));
}

}  // namespace
}  // namespace fleetpulse::formats
