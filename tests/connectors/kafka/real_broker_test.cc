// What only Apache Kafka itself can show. `make test` provides the broker.

#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

#include "tests/connectors/kafka/admin.h"
#include "tests/connectors/kafka/harness.h"

namespace fleetpulse::kafka {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

std::string unique_name() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return "fleetpulse-test-" + std::to_string(getpid()) + "-" + std::to_string(now.count());
}

/// A broker that a test may halt without disturbing other tests.
class PrivateBroker {
 public:
  PrivateBroker() { run("start"); }
  ~PrivateBroker() { run("stop"); }

  void run(const std::string& verb) const {
    const auto command = "FLEETPULSE_KAFKA_DIR='" + folder_.string() + "' scripts/kafka " + verb;
    // NOLINTNEXTLINE(bugprone-command-processor,concurrency-mt-unsafe): the script is under test
    EXPECT_EQ(std::system(command.c_str()), 0) << command;
  }

  std::string address() const {
    std::string address;
    std::ifstream(folder_ / "address") >> address;
    return address;
  }

 private:
  std::filesystem::path folder_ = std::filesystem::temp_directory_path() / unique_name();
};

class KafkaOnRealBroker : public testing::Test {
 protected:
  void SetUp() override {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment
    const char* brokers = std::getenv("FLEETPULSE_TEST_BROKERS");
    if (brokers == nullptr || *brokers == '\0') {
      GTEST_SKIP() << "set FLEETPULSE_TEST_BROKERS to the address that scripts/kafka start prints";
    }
    const auto name = unique_name();
    settings = {.brokers = brokers,
                .jobs_topic = name + "-jobs",
                .faults_topic = name + "-faults",
                .power_topic = name + "-power",
                .properties = {{"group.id", name}}};
    admin.emplace(settings);
  }

  /// Makes a topic of one partition, reads all of it, and returns what a store would hold.
  LogPositions positions_after(const Payloads& payloads) {
    admin->create_topic(1);
    publish(settings, payloads);
    Reader reader(settings);
    reader.read(payloads.size());
    return reader.consumer.positions();
  }

  void recreate_topic_with(const Payloads& payloads) {
    admin->delete_topic();
    admin->create_topic(1);
    publish(settings, payloads);
  }

  Settings settings;
  std::optional<Admin> admin;
};

TEST_F(KafkaOnRealBroker, ResumesJustAfterTheStoredPosition) {
  admin->create_topic(1);
  publish(settings, numbered("", 100));
  Payloads all;
  LogPositions stored;
  for (const std::size_t count : {1, 36, 63}) {
    Reader reader(settings, stored);
    reader.poll_until([&] { return reader.payloads.size() == count; }, 1);
    all.insert(all.end(), reader.payloads.begin(), reader.payloads.end());
    stored = reader.consumer.positions();
  }
  EXPECT_EQ(all, numbered("", 100));
}

TEST_F(KafkaOnRealBroker, PicksUpATopicCreatedLate) {
  Reader reader(settings);
  reader.read(0);
  EXPECT_THAT(reader.logged.lines_with("does not exist"), SizeIs(3));

  admin->create_topic(2);
  publish(settings, {"a", "b"});
  reader.read(2);
  EXPECT_THAT(reader.payloads, ElementsAre("a", "b"));
}

TEST_F(KafkaOnRealBroker, CreatesNoTopicThatNothingIsSentTo) {
  publish(settings, {"a"});
  Reader reader(settings);
  reader.read(1);
  EXPECT_THAT(reader.logged.lines_with("does not exist"), SizeIs(2));
  EXPECT_THAT(reader.logged.lines_with("connected to Kafka"), SizeIs(1));
}

TEST_F(KafkaOnRealBroker, FlushNamesATopicThatIsMissing) {
  settings.properties["allow.auto.create.topics"] = "false";
  EXPECT_THAT(error_of([&] { publish(settings, {"a"}); }),
              HasSubstr(settings.jobs_topic + ": Broker: Unknown topic"));
}

TEST_F(KafkaOnRealBroker, PicksUpAddedPartitions) {
  Reader reader(settings, positions_after({"old"}));
  std::set<int> partitions;
  reader.on_record = [&](const Record& record) {
    partitions.insert(record.partition);
    return std::nullopt;
  };
  reader.read(0);

  admin->grow_topic(3);
  Producer producer(settings, {});
  for (const auto& key : numbered("key", 30)) {
    producer.send(Feed::kJobs, key, key);
  }
  producer.flush(kTestTimeout);
  reader.read(30);
  EXPECT_THAT(reader.payloads, testing::UnorderedElementsAreArray(numbered("key", 30)));
  EXPECT_THAT(partitions, ElementsAre(0, 1, 2));
}

/// The old topic held five records; the parameter is how many the new one holds.
class RecreatedTopic : public KafkaOnRealBroker, public testing::WithParamInterface<int> {
 protected:
  void expect_whole_new_topic(Reader& reader) const {
    reader.poll_until([&] { return reader.consumer.status().partitions_rewound > 0; });
    reader.read(GetParam());
    EXPECT_EQ(reader.payloads, numbered("new", GetParam()));
    EXPECT_THAT(reader.logged.lines_with("was recreated"), SizeIs(1));
  }
};

TEST_P(RecreatedTopic, IsReadFromItsBeginningAfterARestart) {
  const auto stored = positions_after(numbered("old", 5));
  recreate_topic_with(numbered("new", GetParam()));
  Reader reader(settings, stored);
  expect_whole_new_topic(reader);
}

TEST_P(RecreatedTopic, IsReadFromItsBeginningWhileRunning) {
  Reader reader(settings, positions_after(numbered("old", 5)));
  reader.read(0);
  recreate_topic_with(numbered("new", GetParam()));
  // A busy caller finds the old log's end and the new log's records side by side in the queue.
  std::this_thread::sleep_for(std::chrono::seconds{1});
  expect_whole_new_topic(reader);
}

TEST_P(RecreatedTopic, IsReadFromItsBeginningThoughTheOldOneHadExpired) {
  LogPositions stored = positions_after(numbered("old", 5));
  admin->expire_before(5);
  {
    Reader reader(settings, stored);
    reader.read(0);
    stored = reader.consumer.positions();
  }
  ASSERT_EQ(stored.begin()->second, LogPosition{.next_offset = 5});
  recreate_topic_with(numbered("new", GetParam()));
  Reader reader(settings, stored);
  expect_whole_new_topic(reader);
}

INSTANTIATE_TEST_SUITE_P(ShorterOrLonger, RecreatedTopic, testing::Values(0, 4, 5, 9));

TEST_F(KafkaOnRealBroker, CountsMessagesThatExpiredUnreadAndGoesOn) {
  const auto stored = positions_after(numbered("old", 5));
  publish(settings, numbered("new", 9));
  admin->expire_before(12);

  Reader reader(settings, stored);
  reader.read(2);
  EXPECT_THAT(reader.payloads, ElementsAre("new7", "new8"));
  EXPECT_EQ(reader.consumer.status().messages_lost, 7);
  EXPECT_THAT(reader.logged.lines_with("7 messages are gone"), SizeIs(1));
}

TEST_F(KafkaOnRealBroker, ExpiryOfWhatWasReadIsNoLoss) {
  const auto stored = positions_after(numbered("old", 5));
  admin->expire_before(5);
  publish(settings, {"new"});

  Reader reader(settings, stored);
  reader.read(1);
  EXPECT_THAT(reader.payloads, ElementsAre("new"));
  EXPECT_THAT(reader.logged.lines_with("gone"), IsEmpty());
}

TEST_F(KafkaOnRealBroker, SkipsAbortedTransactionsAndLeavesNoLagBehindMarkers) {
  admin->create_topic(1);
  admin->publish_in_transaction({"a", "b"}, /*commit=*/true);
  admin->publish_in_transaction({"aborted"}, /*commit=*/false);
  admin->publish_in_transaction({"c"}, /*commit=*/true);
  admin->publish_in_transaction({"aborted"}, /*commit=*/false);
  constexpr std::int64_t kRecordsAndMarkers = 9;

  Reader reader(settings);
  reader.poll_until([&] {
    reader.consumer.commit_for_lag_monitors();
    return reader.payloads.size() >= 3 && admin->committed_offset() == kRecordsAndMarkers;
  });
  EXPECT_THAT(reader.payloads, ElementsAre("a", "b", "c"));
  EXPECT_EQ(reader.consumer.status().lag_messages[settings.jobs_topic], 0);

  Reader restarted(settings, reader.consumer.positions());
  restarted.read(0);
  EXPECT_THAT(restarted.payloads, IsEmpty());
}

TEST_F(KafkaOnRealBroker, RidesOutABrokerRestartAndSaysSoOnce) {
  const PrivateBroker broker;
  settings.brokers = broker.address();
  Producer producer(settings, {});
  producer.send(Feed::kJobs, "key", "before");
  producer.flush(kTestTimeout);
  Reader reader(settings);
  reader.read(1);

  broker.run("halt");
  producer.send(Feed::kJobs, "key", "during");
  EXPECT_THAT(error_of([&] { producer.flush(kTestTimeout); }), HasSubstr("Connection refused"));
  reader.poll_until([&] { return !reader.consumer.status().connected; });
  EXPECT_THAT(reader.consumer.status().problem, HasSubstr("cannot reach Kafka"));
  EXPECT_FALSE(reader.consumer.status().caught_up);

  broker.run("resume");
  reader.read(1);
  producer.send(Feed::kJobs, "key", "after");
  producer.flush(kTestTimeout);
  reader.read(2);
  EXPECT_THAT(reader.payloads, ElementsAre("before", "after"));
  EXPECT_THAT(reader.logged.lines_with("cannot reach Kafka"), SizeIs(1));
  EXPECT_THAT(reader.logged.lines_with("is back"), SizeIs(1));
}

}  // namespace
}  // namespace fleetpulse::kafka
