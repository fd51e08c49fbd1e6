#include "daemon/metrics/scrape.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "daemon/ingest/ingester.h"

namespace fleetpulse::metrics {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr Time kMarch{std::chrono::sys_days{std::chrono::year{2026} / 3 / 1}};

std::string scrape_after(std::istream&& events, const Health& health = {}, const Site& site = {}) {
  state::Store store;
  ingest::Ingester ingester(store, site);
  ingester.ingest(events, {.arrival = kMarch + kDay}, {.source = "test"});
  return scrape(*ingester.pipeline().publish(), health);
}

/// To ten digits, since the last few differ between maths libraries.
std::string rounded(const std::string& scraped) {
  std::istringstream lines(scraped);
  std::ostringstream text;
  text.precision(10);
  for (std::string line; std::getline(lines, line); text << '\n') {
    const std::size_t value_at = line.starts_with('#') ? line.size() : line.rfind(' ') + 1;
    text << line.substr(0, value_at);
    if (value_at < line.size()) {
      text << std::stod(line.substr(value_at));
    }
  }
  return text.str();
}

// After a deliberate change, run this with FLEETPULSE_UPDATE_GOLDEN=1 and review the difference.
TEST(ScrapeTest, MatchesTheGoldenFile) {
  const Health health{
      .version = "1.2.3",
      .ready = true,
      .last_commit = kMarch + 12 * kHour,
      .kafka = kafka::ConsumerStatus{.connected = true, .lag_messages = {{"job-attempts", 7}}},
      .model = {.version = "v1", .trained_at = kMarch, .rows = 40, .trainings = 2, .failures = 1}};
  const std::string actual =
      rounded(scrape_after(std::ifstream("tests/daemon/metrics/fleet.jsonl"), health));
  const char* const golden = "tests/daemon/metrics/golden.prom";
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets the environment.
  if (std::getenv("FLEETPULSE_UPDATE_GOLDEN") != nullptr) {
    std::ofstream(golden) << actual;
  }
  std::ostringstream expected;
  expected << std::ifstream(golden).rdbuf();
  EXPECT_EQ(actual, expected.str());
}

TEST(ScrapeTest, CountersKnownInAdvanceStartAtZero) {
  EXPECT_THAT(
      scrape_after(std::istringstream(), {}, {.clusters = {{"east", {}}}}),
      AllOf(HasSubstr("fleetpulse_events_total{type=\"gpu.fault\"} 0\n"),
            HasSubstr("fleetpulse_events_rejected_total{reason=\"malformed\"} 0\n"),
            HasSubstr("faults_total{cluster=\"east\",category=\"gpu\",severity=\"fatal\"} 0\n"),
            Not(HasSubstr("timestamp_seconds")), Not(HasSubstr("kafka"))));
}

TEST(ScrapeTest, AFigureThatIsNotKnownHasNoSeries) {
  const std::string completed_without_marks = R"({"type": "job.ended", "time": 1772362800,
      "started": 1772359200, "job": "a", "state": "completed", "gpus": 8})";
  EXPECT_THAT(scrape_after(std::istringstream(completed_without_marks)),
              AllOf(HasSubstr("fleetpulse_goodput_coverage_ratio{"),
                    HasSubstr("fleetpulse_mtbi_low_gpu_seconds{"), Not(HasSubstr("goodput_ratio")),
                    Not(HasSubstr("mtbi_gpu_seconds")), Not(HasSubstr("stranded"))));
}

}  // namespace
}  // namespace fleetpulse::metrics
