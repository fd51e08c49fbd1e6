// Seeded random events: they survive encoding, and damage to one never reaches another.

#include <algorithm>

#include "base/text.h"
#include "connectors/formats/registry.h"
#include "tests/connectors/formats/decoded.h"
#include "tests/connectors/formats/promises.h"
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
    // Drawn in a statement of its own, because compilers evaluate arguments in different orders.
    const std::size_t at = random.below(text.size() + 1);
    text.replace(at, removed, random.below(2), byte);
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

std::vector<Format> readable_formats() {
  std::vector<Format> formats;
  for (const Format format : all_values<Format>()) {
    if (format != Format::kAuto) {
      formats.push_back(format);
    }
  }
  return formats;
}

class Samples : public testing::TestWithParam<Format> {
 protected:
  Samples() {
    for (const auto& entry :
         std::filesystem::directory_iterator{kSamplesFolder / name_of(GetParam())}) {
      if (entry.path().filename() != "settings") {
        std::ostringstream bytes;
        bytes << std::ifstream{entry.path(), std::ios::binary}.rdbuf();
        samples.push_back(bytes.str());
      }
    }
    std::ranges::sort(samples);
    detecting.format = Format::kAuto;
  }

  std::vector<std::string> samples;
  const DecodeOptions named = sample_options(name_of(GetParam()));
  DecodeOptions detecting = named;
};

TEST_P(Samples, AreReadWholeWhetherNamedOrDetected) {
  ASSERT_FALSE(samples.empty());
  for (const std::string& sample : samples) {
    const Decoded decoded = decode(sample, named);
    const Decoded detected = decode(sample, detecting);
    EXPECT_GT(decoded.events.size() + decoded.skips.size(), 0) << sample;
    EXPECT_THAT(decoded.rejections, testing::IsEmpty());
    EXPECT_THAT(detected.rejections, testing::IsEmpty());
    EXPECT_EQ(detected.events, decoded.events);
  }
}

TEST_P(Samples, KeepEveryPromiseWhenDamaged) {
  ASSERT_FALSE(samples.empty());
  RandomEvents random{4, kMorning};
  for (int round = 0; round < kRounds; ++round) {
    const std::string bytes = damage(samples[random.below(samples.size())], random);
    ASSERT_EQ(broken_promise(bytes, round % 2 == 0 ? named : detecting), "") << bytes;
  }
}

INSTANTIATE_TEST_SUITE_P(Formats, Samples, testing::ValuesIn(readable_formats()),
                         [](const auto& each) {
                           std::string name{name_of(each.param)};
                           std::erase(name, '-');
                           return name;
                         });

}  // namespace
}  // namespace fleetpulse::formats
