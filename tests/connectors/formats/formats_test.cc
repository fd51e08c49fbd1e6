// How records are laid out in JSON and CSV, and what becomes of those beside a broken one.

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "events/limits.h"
#include "tests/connectors/formats/decoded.h"

namespace fleetpulse::formats {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string kA = started("a");
const std::string kB = started("b");

void expect_a_and_b(const std::string& bytes, std::size_t rejections) {
  SCOPED_TRACE(bytes.substr(0, 300));
  const Decoded decoded = decode(bytes);
  EXPECT_THAT(decoded.job_ids(), ElementsAre("a", "b"));
  EXPECT_EQ(decoded.rejections.size(), rejections) << testing::PrintToString(decoded.rejections);
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit & 0xFF);
    bytes += static_cast<char>(big_endian ? unit & 0xFF : unit >> 8);
  }
  return bytes;
}

std::string utf32(std::u32string_view text, bool big_endian) {
  std::u16string halves;
  for (const char32_t unit : text) {
    halves += static_cast<char16_t>(big_endian ? unit >> 16 : unit & 0xFFFF);
    halves += static_cast<char16_t>(big_endian ? unit & 0xFFFF : unit >> 16);
  }
  return utf16(halves, big_endian);
}

/// Puts `middle` between two good records, with `glue` on either side of it.
std::string between(const std::string& middle, const std::string& glue) {
  return kA + glue + middle + glue + kB;
}

TEST(Json, EveryLayoutGivesTheSameEvents) {
  const std::string pretty =
      "{\n  \"type\": \"job.started\",\n  \"time\": 1772359200,\n  \"x\": [\n{\"y\": \"}\"}\n],\n"
      "  \"job\": \"a\"\n}";
  const std::vector<std::string> layouts{kA + "\n" + kB + "\n",
                                         kA + kB,
                                         "\n" + kA + "\r\n\r\n" + kB,
                                         "[" + kA + "," + kB + "]",
                                         "[\n " + kA + ",\n " + kB + "\n]\n",
                                         "[" + kA + "]\n[]\n[" + kB + "]",
                                         pretty + "\n" + kB,
                                         "\xEF\xBB\xBF" + kA + "\n\xEF\xBB\xBF" + kB,
                                         "\x1E" + kA + "\n\x1E" + kB};
  for (const std::string& bytes : layouts) {
    expect_a_and_b(bytes, 0);
  }
}

TEST(Json, BlankInputYieldsNothing) {
  for (const std::string_view bytes : {"", " \r\n", "[]", "\xEF\xBB\xBF"}) {
    const Decoded decoded = decode(bytes);
    EXPECT_THAT(decoded.events, IsEmpty());
    EXPECT_THAT(decoded.rejections, IsEmpty());
  }
}

TEST(Json, ABrokenRecordIsOneRejectionAndSparesItsNeighbours) {
  for (const std::string& broken : std::vector<std::string>{
           R"({"type":"job.sta)", R"({"type":)", R"({"nodes":[)", R"({"a":1)", R"({"a":1,})",
           R"({"a":tru})", R"({"a":{"b":01}})", "{'a': 1}", "garbage", "42", R"("text")",
           "{\n  \"a\": oops,\n  \"features\": {\n    \"b\": 1\n  }\n}",
           R"({"a":)" + std::string(1000, '[')}) {
    expect_a_and_b(between(broken, "\n"), 1);
    expect_a_and_b("[" + between(broken, ",") + "]", 1);
    expect_a_and_b("[\n" + between(broken, ",\n") + "\n]", 1);
  }
  expect_a_and_b("[INFO] starting\n" + kA + "\n# " + started("c") + "\n" + kB, 2);
}

TEST(Json, AWriterThatDiesAtAnyByteCostsOnlyItsOwnRecord) {
  const std::string cut = started("c", R"("nodes":["n1"],"features":{"x":"y:"})");
  for (std::size_t length = 1; length < cut.size(); ++length) {
    expect_a_and_b(between(cut.substr(0, length), "\n"), 1);
    expect_a_and_b(between(cut.substr(0, length), ""), 1);
  }
}

TEST(Json, ATruncatedArrayKeepsItsWholeElementsAndSaysSo) {
  const std::string whole = "[" + kA + "," + kB;
  for (const std::string_view tail : {"", ",", R"(,{"type":"jo)"}) {
    expect_a_and_b(whole + std::string{tail}, 1);
  }
}

TEST(Json, EventsAndRejectionsKnowTheirLines) {
  const Decoded decoded = decode("\n" + kA + "\n{\n\"type\":\"x\"\n}\r\nbad \xFF\n" + kB);
  EXPECT_THAT(decoded.lines, ElementsAre(2, 7));
  ASSERT_EQ(decoded.rejections.size(), 2);
  EXPECT_EQ(decoded.rejections[0].line, 3);
  EXPECT_EQ(decoded.rejections[1].line, 6);
}

TEST(Streams, AnOversizedRecordIsSkipped) {
  const std::string huge(kMaxRecordBytes + 1, 'x');
  const std::string row = "\njob.started,1772359200,";
  const std::vector<std::string> inputs{between(started(huge), "\n"),
                                        "type,time,job" + row + "a" + row + huge + row + "b"};
  for (const std::string& bytes : inputs) {
    std::istringstream stream{bytes};
    Decoded decoded;
    Decoder{}.decode_stream(stream, kOptions, decoded);
    EXPECT_THAT(decoded.job_ids(), ElementsAre("a", "b"));
    ASSERT_EQ(decoded.rejections.size(), 1);
    EXPECT_EQ(decoded.rejections[0].reason, RejectReason::kTooLarge);
    EXPECT_LE(decoded.rejections[0].text.size(), kMaxRejectedTextBytes);
  }
}

TEST(Streams, ALineIsDeliveredBeforeTheNextIsAskedFor) {
  struct Watcher : Decoded {
    void accept(Event&& /*event*/, std::int64_t /*line*/) override {
      taken.push_back(pipe->bytes_taken());
    }
    Trickle* pipe = nullptr;
    std::vector<std::size_t> taken;
  };
  const std::string row = "job.started,1772359200,a\n";
  for (const auto& [first, second] :
       {std::pair{kA + "\n", kB + "\n"}, std::pair{"type,time,job\n" + row, row}}) {
    const std::string bytes = first + second;
    Trickle pipe{bytes};
    std::istream stream{&pipe};
    Watcher watcher;
    watcher.pipe = &pipe;
    Decoder{}.decode_stream(stream, kOptions, watcher);
    EXPECT_THAT(watcher.taken, ElementsAre(first.size(), bytes.size()));
  }
}

TEST(Streams, AStreamThatCannotBeReadThrows) {
  for (const char* path : {"no such file", "."}) {
    std::ifstream stream{path};
    Decoded decoded;
    EXPECT_THROW(Decoder{}.decode_stream(stream, kOptions, decoded), std::runtime_error) << path;
  }
}

TEST(Detection, ABinaryFileIsOneRejectionWithAdvice) {
  EXPECT_THAT(rejection_of("\x28\xB5\x2F\xFD\n\x01\n\x02").cause, HasSubstr("zstdcat"));
}

TEST(Detection, StrayNulsDoNotMakeTextWide) {
  const std::string lines = std::string("\n") + kA + "\n" + kB;
  for (const std::string& junk : {std::string(100, '\0'), std::string{"x\0", 2}}) {
    EXPECT_THAT(decode(junk + lines).job_ids(), ElementsAre("a", "b"));
  }
}

TEST(Detection, ANamedFormatIsNotSecondGuessed) {
  const Decoded decoded = decode(kA, {.arrival = kMorning, .format = Format::kCsv});
  EXPECT_THAT(decoded.events, IsEmpty());
  EXPECT_THAT(decoded.rejections.at(0).cause, HasSubstr("no CSV header"));
}

TEST(Csv, EveryWayOfSavingGivesTheSameEvent) {
  const std::vector<Event> expected = decode(started("é😀", R"("time_limit_s":1234.5)")).events;
  const std::string european =
      "\xEF\xBB\xBFtype;time;job;time_limit_s\r\njob.started;1772359200;é😀;1.234,5\r\n;;;"
      "\r\n";
  const std::string typed_by_hand =
      "Jobs, March\n\n Type , TIME ,\"Job\",Time Limit S,\n\n"
      " job.started , 2026-03-01 10:00 , \"é😀\" ,\"1,234.5\",\n";
  const std::u16string wide =
      u"type\ttime\tjob\ttime_limit_s\r\njob.started\t1772359200\té😀\t1234.5";
  const std::u32string widest = U"type,time,job,time_limit_s\njob.started,1772359200,é😀,1234.5";
  for (const std::string& bytes : std::vector<std::string>{
           "type,time,job,time_limit_s\njob.started,1772359200,é😀,1234.5\n", european,
           "sep=^\rtype^time^job^time_limit_s\rjob.started^1772359200^é😀^1 234,5\r", typed_by_hand,
           "n|type|time|job|timeLimitS|gpus\n1|job.started|1772359200|é😀|1234.5|NULL|\n",
           utf16(u"\uFEFF" + wide, false), utf16(u"\uFEFF" + wide, true), utf16(wide, false),
           utf16(wide, true), utf32(U"\uFEFF" + widest, false), utf32(U"\uFEFF" + widest, true),
           utf32(widest, false), utf32(widest, true)}) {
    const Decoded decoded = decode(bytes);
    EXPECT_EQ(decoded.events, expected) << bytes;
    EXPECT_THAT(decoded.rejections, IsEmpty()) << bytes;
  }
}

TEST(Csv, CellsHoldQuotesLineBreaksListsAndFeatures) {
  const Decoded decoded = decode(
      "type,time,job,state,reason,nodes,features,features.lr,features.Opt\n"
      "job.ended,1772359200,007,oom,\"a \"\"b\"\",\nc\",\"n[1,3]\",,0.5,adam\n"
      R"(job.ended,1772359200,12.0,oom,,"[""x""]","{""k"":""1""}",,)");
  EXPECT_THAT(decoded.job_ids(), ElementsAre("007", "12"));
  EXPECT_THAT(decoded.lines, ElementsAre(2, 4));
  EXPECT_EQ(decoded.job(0).event.reason, "a \"b\",\nc");
  EXPECT_EQ(*decoded.job(0).event.descriptors,
            (Descriptors{.nodes = {"n1", "n3"}, .features = {{"Opt", "adam"}, {"lr", 0.5}}}));
  EXPECT_EQ(*decoded.job(1).event.descriptors,
            (Descriptors{.nodes = {"x"}, .features = {{"k", "1"}}}));
}

TEST(Csv, JoinedFilesAreEachReadByTheirOwnHeader) {
  expect_a_and_b("type,time,job\njob.started,1772359200,a\njob;time;type\nb;1772359200;job.started",
                 0);
}

/// What the `gpus` cells come to, in a file with this separator. A rejected one is left out.
std::vector<double> gpus_of(char separator, const std::vector<std::string>& cells) {
  std::string csv = "type|time|job|gpus\n";
  for (const std::string& cell : cells) {
    csv += "job.started|1772359200|a|\"" + cell + "\"\n";
  }
  std::ranges::replace(csv, '|', separator);
  const Decoded decoded = decode(csv);
  std::vector<double> gpus;
  gpus.reserve(decoded.events.size());
  for (std::size_t index = 0; index < decoded.events.size(); ++index) {
    gpus.push_back(*decoded.job(index).event.descriptors->gpus);
  }
  return gpus;
}

TEST(Csv, ANumberWithTwoReadingsIsSettledByItsFileOrRefused) {
  EXPECT_THAT(gpus_of(',', {"1.024", "1,024", "0,125"}), ElementsAre(1.024, 0.125));
  EXPECT_THAT(gpus_of(',', {"2.5", "1,024"}), ElementsAre(2.5, 1024));
  EXPECT_THAT(gpus_of(';', {"1,024", "1.024", "1.024.000"}), ElementsAre(1.024, 1024000));
  EXPECT_THAT(gpus_of(';', {"2.5", "1.024", "1,024"}), ElementsAre(2.5, 1.024));
  EXPECT_THAT(gpus_of('\t', {"2,5", "1,024", "1.024"}), ElementsAre(2.5, 1.024));
  EXPECT_THAT(gpus_of(',', {"1,2,3", "1 2", "1.2.3", "--1", "8x", ".", "-"}), IsEmpty());
}

TEST(Csv, ARowThatCouldBeMisreadIsRejectedAlone) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"job.started,1772359200,c,1,5,", "put quotes"},
      {"job.started,1772359200,c,8", "keep the separators"},
      {"job.started,1772359200,c,8,\"open", "quotes of cell 5"},
      {"job.started,1.77236E+09,c,8,", "lost digits"},
      {"job.started,1772359200,1.01202E+07,8,", "lost digits"},
      {"job.started,3/1/2026 10:00,c,8,", "date_order"},
      {"job.started,1772359200,c,8,Zo\xEB", "user \"Zo\uFFFD\" is not valid UTF-8"},
      {"job.started,time,gpu", "keep the separators"},
  };
  for (const auto& [row, cause] : cases) {
    const std::string csv = "type,time,job,gpus,user\njob.started,1772359200,a,8,\n" + row +
                            "\njob.started,1772359200,b,8,x\"\n";
    expect_a_and_b(csv, 1);
    EXPECT_THAT(rejection_of(csv).cause, HasSubstr(cause));
    EXPECT_EQ(rejection_of(csv).line, 3);
  }
}

TEST(Csv, NothingIsDroppedInSilence) {
  const std::string row = "job.started,1772359200,a,b\n";
  EXPECT_THAT(rejection_of("type,time,job,gpus (k)\n" + row).cause, HasSubstr("gpus (k)"));
  EXPECT_THAT(rejection_of("type,time,job,Job\n" + row).cause, HasSubstr("differs"));
  EXPECT_THAT(rejection_of(row + "type,time,job,user\n").cause, HasSubstr("no CSV header"));
}

TEST(RealTraces, EveryLineDecodesAndSurvivesEncoding) {
  const char* folder = std::getenv("FLEETPULSE_DATA");  // NOLINT(concurrency-mt-unsafe)
  if (folder == nullptr) {
    GTEST_SKIP() << "set FLEETPULSE_DATA to the folder of real traces";
  }
  std::size_t files = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{folder}) {
    const auto extension = entry.path().extension();
    if (extension != ".csv" && extension != ".jsonl") {
      continue;
    }
    SCOPED_TRACE(entry.path());
    ++files;
    std::ifstream stream{entry.path()};
    Decoded decoded;
    Decoder{}.decode_stream(stream, kOptions, decoded);
    EXPECT_THAT(decoded.rejections, IsEmpty());
    EXPECT_EQ(decoded.events.size() + (extension == ".csv" ? 1 : 0), decoded.lines.back());
    std::string json;
    for (const Event& event : decoded.events) {
      append_json(event, json);
    }
    EXPECT_TRUE(decode_message(json).events == decoded.events);
  }
  EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace fleetpulse::formats
