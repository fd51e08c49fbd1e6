// The consumer and producer against the in-process cluster.

#include "connectors/kafka/mock_cluster.h"

#include <gmock/gmock.h>

#include <future>
#include <map>
#include <memory>
#include <stdexcept>
#include <thread>

#include "tests/connectors/kafka/harness.h"

namespace fleetpulse::kafka {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Optional;
using testing::Pair;
using testing::SizeIs;

class KafkaOnMock : public testing::Test {
 protected:
  /// Halts the broker, and spares the test the usual wait for it.
  void lose_broker() {
    cluster.halt();
    settings.properties["message.timeout.ms"] = "1000";
  }

  MockCluster cluster;
  Settings settings{.brokers = cluster.address()};
};

std::future<std::optional<std::string>> send_batch(Producer& producer, const Payloads& payloads) {
  std::vector<Message> messages;
  for (const auto& payload : payloads) {
    messages.push_back({.key = "key", .payload = payload});
  }
  auto outcome = std::make_shared<std::promise<std::optional<std::string>>>();
  producer.send_batch(std::move(messages),
                      [outcome](auto failure) { outcome->set_value(std::move(failure)); });
  return outcome->get_future();
}

TEST_F(KafkaOnMock, EachFeedArrivesOnItsTopic) {
  Producer producer(settings, {});
  for (const Feed feed : all_values<Feed>()) {
    producer.send(feed, "", name_of(feed));
  }
  producer.flush(kTestTimeout);

  Reader reader(settings);
  std::map<std::string, std::string> topics;
  reader.on_record = [&](const Record& record) {
    EXPECT_TRUE(record.timestamp.has_value());
    topics[std::string(record.payload)] = record.topic;
    return std::nullopt;
  };
  reader.read(5);
  EXPECT_THAT(topics,
              ElementsAre(Pair("faults", "gpu-faults"), Pair("gpu_samples", "switchboard-power"),
                          Pair("inference", "job-attempts"), Pair("jobs", "job-attempts"),
                          Pair("power", "switchboard-power")));
  EXPECT_THAT(reader.logged.lines_with(""), ElementsAre(HasSubstr("connected to Kafka")));
}

TEST_F(KafkaOnMock, StatusShowsTheLagAndTheEventTimeOfAFeedThatIsBehind) {
  publish(settings, numbered("", 10));
  Reader reader(settings);
  reader.on_record = [](const Record& record) {
    return record.offset < 3 ? std::optional(Time{record.offset * kHour}) : std::nullopt;
  };
  EXPECT_EQ(reader.consumer.status().lagging_at, kDistantPast);

  reader.poll_until([&] { return reader.payloads.size() == 4; }, 1);
  const auto behind = reader.consumer.status();
  EXPECT_FALSE(behind.caught_up);
  EXPECT_THAT(behind.lag_messages, ElementsAre(Pair("gpu-faults", 0), Pair("job-attempts", 6),
                                               Pair("switchboard-power", 0)));

  reader.read(10);
  reader.on_record = [](const Record&) { return Time{5 * kHour}; };
  publish(settings, numbered("", 5));
  reader.poll_until([&] { return reader.consumer.status().lag_messages["job-attempts"] == 5; }, 0);
  EXPECT_EQ(reader.consumer.status().lagging_at, Time{2 * kHour});
  reader.poll_until([&] { return reader.payloads.size() == 11; }, 1);
  EXPECT_EQ(reader.consumer.status().lagging_at, Time{5 * kHour});
}

TEST_F(KafkaOnMock, ARecordWhoseHandlerThrowsComesAgain) {
  publish(settings, {"a", "b", "c"});
  Reader reader(settings);
  reader.on_record = [&](const Record&) -> std::optional<Time> {
    if (reader.payloads.size() == 2) {
      throw std::runtime_error("disk full");
    }
    return std::nullopt;
  };
  EXPECT_EQ(error_of([&] { reader.read(3); }), "disk full");

  Reader restarted(settings, reader.consumer.positions());
  restarted.read(2);
  EXPECT_THAT(restarted.payloads, ElementsAre("b", "c"));
  reader.read(4);
  EXPECT_THAT(reader.payloads, ElementsAre("a", "b", "b", "c"));
}

TEST_F(KafkaOnMock, AConsumerWaitsForABrokerThatIsDownFromTheStart) {
  publish(settings, {"a"});
  cluster.halt();
  Reader reader(settings);
  reader.poll_until([&] { return reader.consumer.status().problem.starts_with("cannot reach"); });
  EXPECT_FALSE(reader.consumer.status().connected);
  EXPECT_THAT(reader.consumer.status().lag_messages, IsEmpty());

  cluster.resume();
  reader.read(1);
  EXPECT_THAT(
      reader.logged.lines_with(""),
      ElementsAre(HasSubstr("cannot reach Kafka at " + cluster.address()), HasSubstr("is back")));
}

TEST_F(KafkaOnMock, SendBlocksOnAFullQueueAndLosesNothing) {
  settings.properties["queue.buffering.max.messages"] = "10";
  publish(settings, numbered("", 200));
  Reader reader(settings);
  reader.read(200);
  EXPECT_EQ(reader.payloads, numbered("", 200));
}

TEST_F(KafkaOnMock, AFatalErrorCostsNoMessage) {
  settings.properties["queue.buffering.max.messages"] = "10";
  cluster.lose_producer_state(1);
  publish(settings, numbered("sent", 50));
  cluster.lose_producer_state(1);
  Producer producer(settings, {});
  EXPECT_EQ(send_batch(producer, numbered("batch", 50)).get(), std::nullopt);
  EXPECT_EQ(producer.problem(), std::nullopt);

  Reader reader(settings);
  reader.read(100);
  EXPECT_THAT(reader.payloads, testing::IsSupersetOf(numbered("sent", 50)));
  EXPECT_THAT(reader.payloads, testing::IsSupersetOf(numbered("batch", 50)));
}

TEST_F(KafkaOnMock, AProducerThatFailsAgainSaysSoUntilItHasRecovered) {
  cluster.lose_producer_state(2);
  Producer producer(settings, {});
  EXPECT_THAT(send_batch(producer, {"a"}).get(), Optional(HasSubstr("sequence")));
  EXPECT_THAT(producer.problem(), Optional(HasSubstr("sequence")));
  while (send_batch(producer, {"b"}).get()) {
    std::this_thread::sleep_for(Duration{100});
  }
  EXPECT_EQ(producer.problem(), std::nullopt);
}

TEST_F(KafkaOnMock, FlushNamesTheBrokerThatItCannotReach) {
  lose_broker();
  EXPECT_THAT(error_of([&] { publish(settings, {"a"}); }),
              HasSubstr("cannot reach Kafka at " + cluster.address()));
}

TEST_F(KafkaOnMock, SendGivesUpOnceAnEarlierMessageHasFailed) {
  lose_broker();
  settings.properties["queue.buffering.max.messages"] = "10";
  EXPECT_THAT(error_of([&] { publish(settings, numbered("", 100'000)); }),
              HasSubstr("cannot reach Kafka"));
}

TEST_F(KafkaOnMock, BatchesLargerThanTheQueueAreDeliveredInOrder) {
  settings.properties["queue.buffering.max.messages"] = "10";
  Producer producer(settings, {});
  auto first = send_batch(producer, numbered("", 100));
  auto empty = send_batch(producer, {});
  auto last = send_batch(producer, {"100"});
  EXPECT_EQ(first.get(), std::nullopt);
  EXPECT_EQ(empty.get(), std::nullopt);
  EXPECT_EQ(last.get(), std::nullopt);

  Reader reader(settings);
  reader.read(101);
  EXPECT_EQ(reader.payloads, numbered("", 101));
}

TEST_F(KafkaOnMock, APollEndsAfterAMessageThatWasSlowToHandle) {
  Producer producer(settings, {});
  EXPECT_EQ(send_batch(producer, numbered("", 3)).get(), std::nullopt);
  Reader reader(settings);
  reader.on_record = [](const Record&) {
    std::this_thread::sleep_for(Duration{600});
    return std::nullopt;
  };
  reader.poll_until([&] { return !reader.payloads.empty(); });
  EXPECT_THAT(reader.payloads, SizeIs(1));
}

TEST_F(KafkaOnMock, AnOversizedMessageFailsOnlyItsOwnBatch) {
  Producer producer(settings, {});
  auto oversized = send_batch(producer, {std::string(2'000'000, 'x')});
  auto small = send_batch(producer, {"a"});
  EXPECT_THAT(oversized.get(), Optional(AllOf(HasSubstr("2000000 bytes"), HasSubstr("too large"))));
  EXPECT_EQ(small.get(), std::nullopt);
  EXPECT_NO_THROW(producer.flush(kTestTimeout));
}

TEST_F(KafkaOnMock, EveryWaitingBatchLearnsOfAnOutage) {
  lose_broker();
  settings.properties["queue.buffering.max.messages"] = "10";
  Producer producer(settings, {});
  auto queued = send_batch(producer, numbered("", 100));
  auto waiting = send_batch(producer, numbered("", 100));
  EXPECT_THAT(queued.get(), Optional(HasSubstr("cannot reach Kafka")));
  EXPECT_THAT(waiting.get(), Optional(HasSubstr("cannot reach Kafka")));
}

TEST_F(KafkaOnMock, ABatchLearnsThatItsProducerWasShutDown) {
  cluster.halt();
  auto producer = std::make_unique<Producer>(settings, Log{});
  auto abandoned = send_batch(*producer, {"a"});
  producer.reset();
  EXPECT_THAT(abandoned.get(), Optional(HasSubstr("shut down")));
}

TEST_F(KafkaOnMock, AnInvalidPropertyIsNamedWithoutItsValue) {
  for (const char* name : {"sasl.pasword", "security.protocol", "debug", "sasl.jaas.config"}) {
    settings.properties = {{name, "hunter2"}};
    EXPECT_THAT(error_of([&] { Consumer(settings, {}, {}); }),
                AllOf(HasSubstr(name), Not(HasSubstr("hunter2"))));
  }
  settings.properties = {{"security.protocol", "SSL"}, {"ssl.key.pem", "hunter2"}};
  EXPECT_THAT(error_of([&] { Producer(settings, {}); }),
              AllOf(HasSubstr("ssl.key.pem"), Not(HasSubstr("hunter2"))));
}

TEST_F(KafkaOnMock, APropertyThatWouldHideLossIsOverruledAloud) {
  settings.properties["auto.offset.reset"] = "latest";
  const Reader reader(settings);
  EXPECT_THAT(reader.logged.lines_with("'auto.offset.reset' is kept at 'error'"), SizeIs(1));
}

TEST_F(KafkaOnMock, AnImpossibleTopicNameIsRefused) {
  settings.extra_topics = {"gpu faults"};
  EXPECT_THAT(error_of([&] { Consumer(settings, {}, {}); }), HasSubstr("'gpu faults' cannot name"));
}

}  // namespace
}  // namespace fleetpulse::kafka
