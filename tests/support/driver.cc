#include "tests/support/driver.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "answers/goodput/descriptions.h"
#include "answers/jobs/questions.h"
#include "answers/prediction/samples.h"
#include "answers/windows.h"
#include "base/json/writer.h"
#include "state/tables/long_totals.h"

namespace fleetpulse::state {
namespace {

using Json = nlohmann::json;

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream{path}.rdbuf();
  return text.str();
}

void expect_includes(const Json& actual, const Json& expected, const std::string& path) {
  if (expected.is_object() && actual.is_object()) {
    for (const auto& [key, value] : expected.items()) {
      expect_includes(actual.value(key, Json("<missing>")), value, (path + '.').append(key));
    }
  } else if (expected.is_array() && actual.is_array() && expected.size() == actual.size()) {
    for (std::size_t index = 0; index < expected.size(); ++index) {
      expect_includes(actual[index], expected[index], path + '.' + std::to_string(index));
    }
  } else if (expected.is_number() && actual.is_number()) {
    EXPECT_NEAR(actual.get<double>(), expected.get<double>(), 1e-6) << path;
  } else {
    EXPECT_EQ(actual.dump(), expected.dump()) << path;
  }
}

}  // namespace

std::vector<Event> events_of_json(std::string_view json) {
  struct Collector : formats::EventSink {
    void accept(Event&& event, std::int64_t /*line*/) override {
      events.push_back(std::move(event));
    }
    void reject(Rejection&& rejection) override {
      ADD_FAILURE() << rejection.cause << " in " << rejection.text;
    }
    std::vector<Event> events;
  } collector;
  formats::Decoder{}.decode(json, {.arrival = kOrigin + 1000 * kDay}, collector);
  return std::move(collector.events);
}

std::vector<Event> events_of(const Story& story) {
  Json events = Json::array();
  for (const std::string& line : story) {
    std::istringstream words{line};
    double minute = 0;
    std::string type;
    words >> minute >> type;
    Json event{{"type", type}, {"time", format_time(at_minute(minute))}, {"job", "train"}};
    for (std::string word; words >> word;) {
      const std::string key = word.substr(0, word.find('='));
      const std::string value = word.substr(key.size() + 1);
      if (key == "started" || key == "submitted") {
        event[key] = format_time(at_minute(std::stod(value)));
      } else {
        event[key] = Json::accept(value) ? Json::parse(value) : Json(value);
      }
    }
    events.push_back(event);
  }
  return events_of_json(events.dump());
}

Driver::Driver(Site site, Medium medium) : site_(std::move(site)) {
  if (medium == Medium::kDisk) {
    folder_.emplace();
  } else {
    store_ = std::make_unique<Store>();
  }
  reopen();
}

Driver& Driver::add(std::vector<Event> events) {
  for (Event& event : events) {
    pipeline_->add(std::move(event));
  }
  return *this;
}

void Driver::reopen(const std::optional<Site>& site) {
  site_ = site.value_or(site_);
  ingester_.reset();
  if (folder_) {
    store_.reset();
    store_ = std::make_unique<Store>(folder_->path(), Store::Access::kCreate);
  }
  ingester_ = std::make_unique<ingest::Ingester>(*store_, site_);
  pipeline_ = &ingester_->pipeline();
}

std::string Driver::report_json(const answers::ReportQuery& query, std::optional<Time> now) {
  return json::to_line(answers::report(*pipeline_->publish(now), query), answers::describe_report);
}

std::string Driver::everything() {
  const auto snapshot = pipeline_->publish();
  std::ostringstream text;
  for (const answers::GroupBy by : all_values<answers::GroupBy>()) {
    text << json::to_line(answers::report(*snapshot, {.by = by}), answers::describe_report);
  }
  text << json::to_line(answers::report(*snapshot, {.by = answers::GroupBy::kRun, .limit = 10}),
                        answers::describe_report);
  for (const answers::JobSummary& job : answers::list_jobs(*snapshot, {.limit = 1'000'000}).jobs) {
    text << json::to_line(*answers::find_job(*snapshot, job.cluster, job.job),
                          answers::describe_job);
  }
  for (const answers::JobSummary& job :
       answers::list_jobs(*snapshot, {.order = answers::JobOrder::kRecent}).jobs) {
    text << job.job << '\n';
  }
  for (const auto& [name, unused] : snapshot->clusters) {
    kHoursOfTeams.scan(snapshot->store, kHoursOfTeams.under(name),
                       [&](Time day, Name team, Name hardware, const DayOfHours& hours) {
                         text << format_time(day) << team << hardware
                              << testing::PrintToString(encode(hours)) << '\n';
                       });
  }
  for (const throughput::Sample& sample : answers::newest_samples(*snapshot, 1'000'000)) {
    text << sample.job << ' ' << format_time(sample.time) << ' ' << sample.throughput << '\n';
  }
  return text.str();
}

void expect_json_includes(std::string_view actual, std::string_view expected) {
  expect_includes(Json::parse(actual), Json::parse(expected), "");
}

void expect_report(std::vector<Event> events, std::string_view expected, const Site& site,
                   const answers::ReportQuery& query) {
  expect_json_includes(Driver{site}.add(events).report_json(query), expected);
  for (const char* order : {"one by one", "backwards"}) {
    SCOPED_TRACE(order);
    Driver driver{site};
    for (const Event& event : events) {
      driver.add({event}).pipeline().publish();
    }
    expect_json_includes(driver.report_json(query), expected);
    std::ranges::reverse(events);
  }
}

void expect_story(const Story& story, std::string_view expected, const Site& site,
                  const answers::ReportQuery& query) {
  expect_report(events_of(story), expected, site, query);
}

std::vector<WorkedCase> worked_cases() {
  const std::filesystem::path folder = "tests/examples";
  std::vector<WorkedCase> cases;
  for (const Json& each : Json::parse(read_file(folder / "untidy.json"))) {
    cases.push_back({each["name"], events_of_json(each["events"].dump()), each["expected"].dump()});
  }
  for (std::filesystem::path path : std::filesystem::directory_iterator{folder}) {
    if (path.extension() == ".jsonl") {
      WorkedCase& added =
          cases.emplace_back(WorkedCase{path.stem(), events_of_json(read_file(path))});
      added.expected = read_file(path.replace_extension(".expected.json"));
    }
  }
  return cases;
}

}  // namespace fleetpulse::state
