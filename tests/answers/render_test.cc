#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "answers/goodput/descriptions.h"
#include "answers/goodput/report_csv.h"
#include "answers/input/acknowledgement.h"
#include "answers/tables.h"
#include "answers/text.h"
#include "base/json/writer.h"

namespace fleetpulse::answers {
namespace {

using goodput::Bucket;
using goodput::gpu_time;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// Ten GPU-hours in one attempt, all in `bucket`.
Report report_of(Bucket bucket) {
  Report report{.as_of = Time{kDay}, .figures = {.range = {Time{}, Time{kDay}}}};
  goodput::Totals& totals = report.figures.totals;
  totals.attempts = 1;
  totals.allocated = totals.buckets[bucket] = gpu_time(10, kHour);
  return report;
}

std::string json_of(const Report& report) {
  return json::to_line(report, describe_report);
}

TEST(TextTest, FiguresAreInHumanUnits) {
  EXPECT_EQ(number(60'851.43), "60,851");
  EXPECT_EQ(number(-1'234'567), "-1,234,567");
  EXPECT_EQ(number(999.7), "1,000");
  EXPECT_EQ(number(25.49), "25.5");
  EXPECT_EQ(watts(262'958), "263 kW");
  EXPECT_EQ(watts(999'900), "1 MW");
  EXPECT_EQ(hours(132.84), "5.54 days");
  EXPECT_EQ(hours(0.5), "30 min");
  EXPECT_EQ(hours(0.185 / 60), "11.1 s");
  EXPECT_EQ(percent(std::nullopt), kUnknown);
}

TEST(TextTest, UsersTextCannotSteerATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\n\xc2\x9b"), "a\\u001b[2J\\u000a\\u009b");
  EXPECT_EQ(printable(std::string{'\xe2', '\x80', '\xae'}), "\\u202e");
  EXPECT_EQ(printable("naïve 訓練 \xff"), "naïve 訓練 \uFFFD");
}

TEST(TextTest, ColumnsLineUpAroundWideCharacters) {
  Table table("lr", {"team", "n"});
  table.add({"訓練中", "10"});
  table.add({"é", ""});
  EXPECT_EQ(table.to_string(), "  team     n\n  訓練中  10\n  é\n");
}

TEST(ReportTest, WhatIsNotKnownIsNull) {
  EXPECT_THAT(json_of({}), AllOf(HasSubstr(R"({"from":null,"to":null,"as_of":null,)"),
                                 HasSubstr(R"("goodput":null,"goodput_coverage":null)"),
                                 HasSubstr(R"("all":{"value":null,"low":null,"high":null})"),
                                 HasSubstr(R"("by_cause":{})"), Not(HasSubstr("groups"))));
}

TEST(ReportTest, AnEstimateIsCalledOneAndAMeasurementIsNot) {
  const auto tables = [](Bucket bucket) { return report_tables(json_of(report_of(bucket))); };
  EXPECT_THAT(tables(Bucket::kUnreported),
              AllOf(HasSubstr("no GPU was sampled"), Not(HasSubstr("Estimated"))));
  Report sampled = report_of(Bucket::kUnreported);
  sampled.figures.usage.sums[activity::Sum::kSampledS] = 3600;
  EXPECT_THAT(report_tables(json_of(sampled)),
              AllOf(HasSubstr("only 10.0% of GPU time has samples"), Not(HasSubstr("Estimated"))));
  sampled.figures.usage.sums[activity::Sum::kSampledS] = 36'000;
  EXPECT_THAT(report_tables(json_of(sampled)),
              AllOf(HasSubstr("not measured"), HasSubstr("Estimated")));
  EXPECT_THAT(tables(Bucket::kProductive), AllOf(HasSubstr("100.0%"), Not(HasSubstr("Estimated")),
                                                 HasSubstr("no interruption seen")));
}

TEST(ReportTest, NamesAreNeutralisedWhereverTheyAppear) {
  const std::string name = "x\x1b[2J";
  Report report = report_of(Bucket::kProductive);
  report.figures.power = {{name,
                           {.limit_watts = 2,
                            .stranded_watts = 0,
                            .gpu_raise_watts = 1,
                            .tightest_board = name,
                            .boards = {{.board = name, .load_watts = 1, .limit_watts = 2}}}}};
  report.groups = {{.key = name, .cluster = name, .figures = report.figures}};
  report.clusters_without_fault_feed = {name};
  report.by = GroupBy::kJob;
  report.notes = {name};
  EXPECT_THAT(report_tables(json_of(report)),
              AllOf(Not(HasSubstr("\x1b")), HasSubstr("'x\\u001b[2J' has no fault feed")));
}

TEST(ReportTest, CsvColumnsFollowTheGrouping) {
  const auto header = [](std::optional<GroupBy> by) {
    const std::string rows = ReportCsvWriter{}.finish(json_of({.by = by})).rows;
    return rows.substr(0, rows.find('\n'));
  };
  const std::string figures = header(std::nullopt);
  EXPECT_THAT(
      figures,
      AllOf(testing::StartsWith(
                "from,to,attempts,goodput,goodput_coverage,goodput_estimated,allocated_gpu_hours,"),
            HasSubstr(
                ",queued_gpu_hours,interruptions_all,mtbi_all_gpu_hours,mtbi_all_low_gpu_hours,"),
            HasSubstr(",cause_hang,"),
            HasSubstr(",nodes_down,limit_watts,load_watts,stranded_watts,busy_gpu_hours,"),
            testing::EndsWith(",lost_kwh,stalled_kwh,idle_kwh")));
  EXPECT_EQ(header(GroupBy::kTeam), "team," + figures);
  EXPECT_EQ(header(GroupBy::kRun), "cluster,run," + figures);
  std::string with_waits = figures;
  with_waits.insert(figures.find(",busy_gpu_hours"),
                    ",waits,wait_mean_s,wait_p50_s,wait_p90_s,wait_max_s");
  EXPECT_EQ(header(GroupBy::kSize), "size," + with_waits);
}

TEST(ReportTest, CsvSumsPowerOverClusters) {
  Report report = report_of(Bucket::kProductive);
  report.figures.power = {{"a", {.limit_watts = 20, .stranded_watts = 3}},
                          {"b", {.limit_watts = 10, .stranded_watts = 4}}};
  EXPECT_THAT(ReportCsvWriter{}.finish(json_of(report)).rows,
              testing::ContainsRegex(",30,[0-9]*,7,"));
}

TEST(ReportTest, AnotherServersAnswerIsAnError) {
  EXPECT_THROW(report_tables("<html>"), std::runtime_error);
  EXPECT_THROW(report_tables("{}"), std::runtime_error);
  EXPECT_THROW(ReportCsvWriter{}.finish("{}"), std::runtime_error);
  EXPECT_THROW(prediction_tables("[1]"), std::runtime_error);
  EXPECT_THROW(parse_acknowledgement("{}"), std::runtime_error);
}

TEST(AcknowledgementTest, IsReadBackAsWritten) {
  const Acknowledgement written{
      .accepted = 3,
      .rejected = 2,
      .errors = {{.reason = RejectReason::kInvalidField, .field = "f", .cause = "\"c\"", .line = 4},
                 {.cause = "not JSON", .line = 5}}};
  const Acknowledgement read =
      parse_acknowledgement(json::to_line(written, describe_acknowledgement));
  EXPECT_EQ(read.accepted, 3);
  EXPECT_EQ(read.rejected, 2);
  EXPECT_EQ(read.errors, written.errors);
}

}  // namespace
}  // namespace fleetpulse::answers
