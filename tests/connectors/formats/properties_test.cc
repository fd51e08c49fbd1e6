// Seeded random events: they survive encoding, and damage to one never reaches another.

#include <algorithm>

#include "connectors/formats/text.h"
#include "tests/connectors/formats/decoded.h"
#include "tests/events/random_events.h"

namespace fleetpulse::formats {
namespace {

constexpr int kRounds = 2000;

std::string encode(const Event& event) {
  std::string json;
  append_json(event, json);
  return json;
}

/// Inserts, replaces or removes a few bytes, favouring those that mean something to a parser.
std::string damage(std::string text, RandomEvents& random) {
  constexpr std::string_view kSyntax = "{}[]\",:;\\\n\r\t 0-e.";
  for (std::size_t edits = 1 + random.below(3); edits > 0; --edits) {
    const char byte =
        random.below(4) == 0 ? static_cast<char>(random.below(256)) : kSyntax[random.below(17)];
    const std::size_t removed =
        random.below(4) == 0 ? random.below(text.size() + 1) : random.below(2);
    text.replace(random.below(text.size() + 1), removed, random.below(2), byte);
  }
  return text;
}

void expect_ends_intact(const std::string& bytes, const Event& first, const Event& last) {
  const Decoded decoded = decode(bytes);
  ASSERT_GE(decoded.events.size(), 2) << bytes;
  ASSERT_EQ(decoded.events.front(), first) << bytes;
  ASSERT_EQ(decoded.events.back(), last) << bytes;
  for (const Rejection& rejection : decoded.rejections) {
    ASSERT_TRUE(is_utf8(rejection.field) && is_utf8(rejection.cause) && is_utf8(rejection.text));
  }
  for (const Event& event : decoded.events) {
    ASSERT_EQ(decode_message(encode(event)).events, std::vector{event}) << bytes;
  }
}

TEST(Properties, DecodingAnEncodedEventGivesItBack) {
  RandomEvents random{1, kMorning};
  const DecodeOptions options{.arrival = kMorning, .cluster = "other", .time_zone = "Asia/Tokyo"};
  for (int round = 0; round < kRounds; ++round) {
    const Event event = random.event();
    const std::string json = encode(event);
    ASSERT_EQ(json.find('\n'), std::string::npos);
    ASSERT_EQ(decode(json, options).events, std::vector{event}) << json;
  }
}

TEST(Properties, DamageToAJsonRecordSparesItsNeighbours) {
  RandomEvents random{2, kMorning};
  for (int round = 0; round < kRounds && !HasFailure(); ++round) {
    const Event first = random.event();
    const Event last = random.event();
    const std::string middle = damage(encode(random.event()), random);
    expect_ends_intact(encode(first) + "\n" + middle + "\n" + encode(last), first, last);
    expect_ends_intact("[" + encode(first) + "," + middle + "," + encode(last) + "]", first, last);
  }
}

TEST(Properties, DamageToACsvRowSparesItsNeighbours) {
  RandomEvents random{3, kMorning};
  const std::string header = "type,time,job,gpus,nodes,features,user\n";
  const std::string row = R"(job.started,2026-03-01T10:00:00Z,a,0.5,"n[1,3]","{""x"":1}","u")";
  const std::string above = header + row + "\n";
  const std::string below = "\n" + row;
  const Event event = decode(above).events.at(0);
  for (int round = 0; round < kRounds && !HasFailure(); ++round) {
    expect_ends_intact(above + damage(row, random).append(below), event, event);
  }
}

}  // namespace
}  // namespace fleetpulse::formats
