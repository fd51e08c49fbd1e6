#include "daemon/predict/service.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "tests/models/throughput/synthetic_fleet.h"

namespace fleetpulse::predict {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::HasSubstr;
using throughput::Sample;
using namespace std::chrono_literals;

constexpr std::string_view kNewWorkload =
    R"({"model": "m1", "gpus": 8, "batch_size": 128, "total_steps": 1000})";

template <class Condition>
bool eventually(Condition holds) {
  for (int attempt = 0; attempt < 2400 && !holds(); ++attempt) {
    std::this_thread::sleep_for(50ms);
  }
  return holds();
}

class PredictService : public testing::Test {
 protected:
  PredictService() {
    site.hardware.add("a100", {.cost_per_gpu_hour = 1, .aliases = {"ampere"}});
    site.hardware.add("h100", {.cost_per_gpu_hour = 4});
    restart();
  }
  ~PredictService() override {
    service.reset();
    fs::remove_all(folder);
  }

  void restart() {
    service.reset();
    service.emplace(folder, site, [this](std::size_t) {
      return store_is_broken ? throw std::runtime_error("the disk is gone") : stored;
    });
  }

  json ask(std::string_view body) {
    const answers::PredictionReply reply = service->predict(body);
    EXPECT_TRUE(reply.ok) << reply.body;
    return json::parse(reply.body);
  }

  void store(const std::vector<Sample>& samples) {
    stored.insert(stored.end(), samples.begin(), samples.end());
  }

  const fs::path folder =
      fs::temp_directory_path() / ("fleetpulse-predict-" + std::to_string(getpid()));
  Site site;
  throughput::SyntheticFleet fleet;
  std::vector<Sample> stored = fleet.history();
  bool store_is_broken = false;
  std::optional<Service> service;
};

TEST_F(PredictService, ALookUpThatMustNotWaitIsDeclinedUntilTheHistoryIsRead) {
  EXPECT_FALSE(service->predict_if_warm(kNewWorkload));
  const std::string answer = service->predict(kNewWorkload).body;
  EXPECT_EQ(service->predict_if_warm(kNewWorkload).value().body, answer);
  site.hardware.add("b200", {});
  service->change_hardware(site.hardware);
  EXPECT_FALSE(service->predict_if_warm(kNewWorkload));
}

TEST_F(PredictService, ANewPriceKeepsTheModelAndANewTypeReplacesIt) {
  const std::string version = service->train().version;
  HardwareCatalog hardware;
  hardware.add("a100", {.cost_per_gpu_hour = 100, .aliases = {"ampere"}});
  hardware.add("h100", {.cost_per_gpu_hour = 4});
  service->change_hardware(hardware);
  json response = ask(kNewWorkload);
  EXPECT_EQ(response["model_version"], version);
  EXPECT_EQ(response["options"][1]["hardware"], "a100");
  EXPECT_EQ(response["options"][1]["cost_per_hour"], 800);

  hardware.add("volta", {.cost_per_gpu_hour = 0.01, .aliases = {"v100"}});
  service->change_hardware(hardware);
  response = ask(kNewWorkload);
  EXPECT_NE(response["model_version"], version);
  EXPECT_EQ(response["options"][0]["hardware"], "volta");
  EXPECT_EQ(response["options"][0]["basis"], "model");
}

TEST_F(PredictService, AnUnknownFieldGetsANoteWithTheNearestName) {
  const auto notes = [&](std::string_view body) { return ask(body)["options"][0]["notes"].dump(); };
  EXPECT_THAT(notes(R"({"gpus": 8, "batchsize": 128})"), HasSubstr(R"(mean \"batch_size\"?)"));
  EXPECT_THAT(notes(R"({"candidates": [{"hardware": "h100", "gpu": 8}]})"),
              HasSubstr(R"(mean \"gpus\"?)"));
  EXPECT_THAT(notes(R"({"optimizer": "adam"})"), HasSubstr("features"));
  EXPECT_THAT(notes(R"({"type": "job.submitted", "time": 1, "job": "7", "objective": "time",
                        "deadline_s": 9, "features": {"optimizer": "adam"},
                        "candidates": [{"id": 1, "hardware": "h100", "cost_per_gpu_hour": 2}]})"),
              testing::Not(HasSubstr("ignored")));
  EXPECT_THAT(
      service->predict_inference(R"({"model": "m", "prompt_tokens": 9, "max_ttft": 1})").body,
      HasSubstr(R"(mean \"max_ttft_s\"?)"));
}

TEST_F(PredictService, RanksTheSitesHardwareWithoutASavedModel) {
  const json response = ask(kNewWorkload);
  EXPECT_EQ(response["unit"], "samples");
  ASSERT_EQ(response["options"].size(), 3U);
  const json& best = response["options"][0];
  const double rate = best["throughput"];
  EXPECT_EQ(best["hardware"], "a100");
  EXPECT_LT(best["throughput_low"], rate);
  EXPECT_GT(best["throughput_high"], rate);
  EXPECT_EQ(best["cost_per_hour"], 8);
  EXPECT_DOUBLE_EQ(best["throughput_per_cost"], rate / 8);
  EXPECT_DOUBLE_EQ(best["runtime_s"]["p50"], 128'000 / rate);
  EXPECT_DOUBLE_EQ(best["cost_total"], 8 * 128'000 / rate / 3600);
  EXPECT_TRUE(best.at("expected_goodput").is_null());
  EXPECT_EQ(response["options"][2]["hardware"], "v100");
  EXPECT_TRUE(response["options"][2].at("cost_per_hour").is_null());
  EXPECT_FALSE(fs::exists(folder));
}

TEST_F(PredictService, AnswersArraysAndCandidatesAsObjects) {
  const json responses = ask(R"([{"workload": "m0-w0", "candidates": ["ampere",
      {"id": 7, "hardware": "h100", "gpus": 2, "cost_per_gpu_hour": 0.1}]}, {"model": "other"}])");
  const json& options = responses[0]["options"];
  EXPECT_EQ(options[0]["id"], 7);
  EXPECT_EQ(options[0]["gpus"], 2);
  EXPECT_EQ(options[0]["cost_per_hour"], 0.2);
  EXPECT_EQ(options[1]["hardware"], "a100");
  EXPECT_EQ(responses[1]["options"][0]["basis"], "none");
  EXPECT_TRUE(responses[1]["options"][0].at("throughput").is_null());
}

TEST_F(PredictService, EchoesAnIdAsItWasGiven) {
  for (const std::string id : {"7", "-7", "7.5", "9007199254740993", R"("7")", R"("")", "null"}) {
    const std::string body = R"({"candidates": [{"hardware": "h100", "id": )" + id + "}]}";
    EXPECT_THAT(service->predict(body).body, HasSubstr(R"("id":)" + id + ","));
  }
}

TEST_F(PredictService, NamesTheWrongField) {
  const std::map<std::string, std::string> fields_by_body{
      {"{", ""},
      {"3", ""},
      {R"({"gpus": 1e999})", ""},
      {R"({"gpus": "many"})", "gpus"},
      {R"({"gpus": 0})", "gpus"},
      {R"({"params": -1})", "params"},
      {R"({"model": []})", "model"},
      {R"({"features": {"a": []}})", "features.a"},
      {R"({"objective": "luck"})", "objective"},
      {R"({"deadline_s": 0})", "deadline_s"},
      {R"({"candidates": "h100"})", "candidates"},
      {R"({"candidates": ["h100", 3]})", "candidates[1]"},
      {R"({"candidates": [{"gpus": 8}]})", "candidates[0].hardware"},
      {R"({"candidates": [{"hardware": "h100", "unit": "tokens"}]})", "candidates[0].unit"},
      {R"([{}, {"candidates": [{"hardware": "h100", "tp": -2}]}])", "[1].candidates[0].tp"},
      {R"([{}, null])", "[1]"},
  };
  for (const auto& [body, field] : fields_by_body) {
    const answers::PredictionReply reply = service->predict(body);
    EXPECT_FALSE(reply.ok) << body;
    EXPECT_EQ(reply.field, field) << body;
    EXPECT_THAT(reply.body, HasSubstr(field));
  }
  EXPECT_THAT(service->predict(R"({"candidates": ["h1000"]})").body,
              HasSubstr(R"(did you mean "h100"?)"));
}

TEST_F(PredictService, GivesTheSameAnswersAfterARestart) {
  ASSERT_TRUE(service->train().promoted);
  const json before = ask(R"({"workload": "m1-w1"})");
  restart();
  EXPECT_EQ(ask(R"({"workload": "m1-w1"})"), before);
  EXPECT_EQ(service->status().rows, stored.size());
  EXPECT_EQ(json::parse(service->describe_models())["throughput"]["serving"],
            before["model_version"]);
}

TEST_F(PredictService, IgnoresDamagedFiles) {
  for (const char* extension : {".model", ".json"}) {
    ASSERT_TRUE(service->train().ok);
    for (const auto& file : fs::directory_iterator{folder / "models"}) {
      if (file.path().extension() == extension) {
        std::ofstream{file.path()} << "garbage";
      }
    }
    restart();
    EXPECT_EQ(service->status().version, "");
    EXPECT_EQ(ask(kNewWorkload)["options"][0]["basis"], "model");
  }
}

TEST_F(PredictService, KeepsServingAndCountsAFailedTraining) {
  ASSERT_TRUE(service->train().ok);
  const json before = ask(kNewWorkload);
  store_is_broken = true;
  EXPECT_THAT(service->train().message, HasSubstr("the disk is gone"));
  store_is_broken = false;
  fs::remove_all(folder / "models");
  std::ofstream{folder / "models"} << "a file in the folder's place";
  store(fleet.history(1, 1, 1));
  EXPECT_FALSE(service->train().ok);
  EXPECT_EQ(service->status().failures, 2);
  EXPECT_EQ(ask(kNewWorkload), before);
}

TEST_F(PredictService, ReadsHistoryOnceTheStoreRecovers) {
  store_is_broken = true;
  EXPECT_EQ(ask(R"({"workload": "m1-w1"})")["options"][0]["basis"], "none");
  store_is_broken = false;
  ASSERT_TRUE(service->train().ok);
  EXPECT_EQ(ask(R"({"workload": "m1-w1"})")["options"][0]["basis"], "history");
}

TEST_F(PredictService, KeepsTheOldModelWhenANewOneDoesWorse) {
  const std::string good = service->train().version;
  // A spell of misreported rates, and then a return to normal.
  for (int workload = 10; workload < 130; ++workload) {
    store({fleet.run(fleet.job(workload % 3, workload, "a100"), workload < 70 ? 0.4 : 1)});
  }
  const prediction::TrainingResult result = service->train();
  EXPECT_TRUE(result.ok);
  EXPECT_FALSE(result.promoted);
  EXPECT_EQ(result.version, good);
}

TEST_F(PredictService, PromotesABetterModelAndCanRollItBack) {
  const std::string first = service->train().version;
  EXPECT_THROW(service->roll_back(), std::exception);
  store(fleet.history(5, 3, 1));
  const prediction::TrainingResult second = service->train();
  EXPECT_TRUE(second.promoted);
  service->roll_back();
  restart();
  EXPECT_FALSE(service->train().promoted);
  EXPECT_EQ(service->status().version, first);
  EXPECT_THROW(service->pin("../elsewhere"), std::exception);
  service->unpin();
  EXPECT_TRUE(service->train().promoted);
}

TEST_F(PredictService, LearnsInTheBackgroundFromSamplesNotYetCommitted) {
  const std::vector<Sample> samples = std::exchange(stored, {});
  service->start_background();
  service->observe(samples);
  EXPECT_EQ(ask(R"({"workload": "m1-w1"})")["options"][0]["basis"], "history");
  ASSERT_TRUE(eventually([&] { return service->status().rows == samples.size(); }));
  service->observe(fleet.history(3, 3, 1));
  ASSERT_TRUE(eventually([&] { return service->status().live.has_value(); }));
  EXPECT_LT(service->status().live->median_error.value(), 0.15);
}

TEST_F(PredictService, KeepsTheScalesOfItsIntervalsAcrossARestart) {
  const auto width = [&] {
    const json option = ask(R"({"workload": "m1-w1", "candidates": ["a100"]})")["options"][0];
    return option["throughput_high"].get<double>() / option["throughput_low"].get<double>();
  };
  service->pin(service->train().version);
  const double unscaled = width();
  std::vector<Sample> erratic;
  erratic.reserve(20);
  for (int index = 0; index < 20; ++index) {
    erratic.push_back(fleet.run(fleet.job(0, 0, "a100"), index % 2 == 0 ? 1.4 : 0.7));
  }
  service->start_background();
  service->observe(erratic);
  ASSERT_TRUE(eventually([&] { return service->status().live.has_value(); }));
  const double scaled = width();
  EXPECT_GT(scaled, 1.1 * unscaled);
  restart();
  EXPECT_DOUBLE_EQ(width(), scaled);

  service.reset();
  std::ofstream{folder / "models" / "misses"} << "garbage";
  restart();
  EXPECT_DOUBLE_EQ(width(), unscaled);
}

TEST_F(PredictService, UsesARunningJobsRateAtOnce) {
  const Sample running = fleet.sample({.hardware = "h100", .gpus = 4}, 750);
  service->observe_running({&running, 1});
  const json option =
      ask(json{{"job", running.job}, {"candidates", {"h100"}}}.dump())["options"][0];
  EXPECT_NEAR(option["throughput"], 750, 20);
}

}  // namespace
}  // namespace fleetpulse::predict
