#include <gtest/gtest.h>

#include <limits>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <vector>

#include "base/json/schema.h"
#include "base/json/writer.h"

namespace fleetpulse {

enum class Phase : std::uint8_t { kOne, kThree };
template <>
inline constexpr auto kNames<Phase> = names("one", "three");

namespace json {
namespace {

struct Meter {
  std::string name;
  std::optional<Phase> phase;
};

struct Panel {
  std::vector<Meter> meters;
  std::optional<Meter> main;
  std::map<Phase, double> watts;
  Duration silent{};
};

void describe_meter(Object& out, const Meter& meter) {
  out.name("Meter");
  out.field("name", meter.name, "As it is labelled");
  out.field("phase", meter.phase);
}

void describe_panel(Object& out, const Panel& panel) {
  out.field("meters", panel.meters, describe_meter);
  out.field_if_present("main", panel.main, describe_meter);
  out.field("watts", panel.watts);
  out.null_unless(!panel.meters.empty(),
                  [&](Object& known) { known.field("silent_s", panel.silent); });
}

TEST(Json, ADescriptionWritesTheDocument) {
  EXPECT_EQ(to_line(Panel{}, describe_panel), R"({"meters":[],"watts":{},"silent_s":null})"
                                              "\n");
  const Panel panel{{{"a", Phase::kThree}}, Meter{"b"}, {{Phase::kOne, 2}}, kMinute};
  EXPECT_EQ(to_line(panel, describe_panel),
            R"({"meters":[{"name":"a","phase":"three"}],"main":{"name":"b","phase":null},)"
            R"("watts":{"one":2.0},"silent_s":60.0})"
            "\n");
}

TEST(Json, TheSameDescriptionWritesTheSchema) {
  Schema named;
  Schema schema;
  Definitions definitions{"#/", named};
  shape_of<Panel>(describe_panel)(definitions, schema);
  EXPECT_EQ(schema, Schema::parse(R"({"type": "object", "properties": {
      "meters": {"type": "array", "items": {"$ref": "#/Meter"}},
      "main": {"$ref": "#/Meter"},
      "watts": {"type": "object", "propertyNames": {"type": "string", "enum": ["one", "three"]},
                "additionalProperties": {"type": "number"}},
      "silent_s": {"type": ["number", "null"]}},
    "required": ["meters", "watts", "silent_s"]})"));
  EXPECT_EQ(named.at("Meter").at("properties"), Schema::parse(R"({
      "name": {"type": "string", "description": "As it is labelled"},
      "phase": {"type": ["string", "null"], "enum": ["one", "three", null]}})"));
  EXPECT_THROW(definitions.define("Meter", schema), std::logic_error);
}

TEST(Json, AnyBytesAndNumbersGiveValidJson) {
  const std::string line = flat_line({{"a\"\xFF", std::string("\n\0\xC3", 3)},
                                      {"nan", std::numeric_limits<double>::quiet_NaN()},
                                      {"empty", std::string()}});
  EXPECT_EQ(Schema::parse(line),
            Schema::parse(R"({"a\"\ufffd": "\n\u0000\ufffd", "nan": null, "empty": null})"));
}

TEST(Json, EveryByteSurvivesAtEveryPlaceInTextOfAnyLength) {
  std::map<std::string, std::string> texts;
  for (const std::size_t size : {1, 2, 3, 4, 5, 7, 8, 9, 16, 19, 1024, 1025, 5000}) {
    for (std::size_t place = 0; place < size; place += 1 + size / 20 * 19) {
      for (char byte = 0; byte < 127; ++byte) {
        std::string text(size, 'x');
        text[place] = byte;
        texts[text] = text;
      }
    }
  }
  texts[""] = "\u00e9";
  EXPECT_EQ(nlohmann::json::parse(to_line(texts, Plain{})), nlohmann::json(texts));
}

TEST(Json, NumbersAreShortAndReadBackExactly) {
  EXPECT_EQ(
      to_line(std::vector{0., -0., 3., -2.5, 1e-4, 1e-5, 1e-7, 1e15, 1e16, 1e30}, Plain{}),
      "[0.0,-0.0,3.0,-2.5,0.0001,0.00001,1e-7,1000000000000000.0,10000000000000000.0,1e30]\n");
  std::vector<double> numbers{1e-9};
  while (numbers.size() < 5000) {
    numbers.push_back(numbers.back() * -1.0137);
  }
  EXPECT_EQ(nlohmann::json::parse(to_line(numbers, Plain{})), nlohmann::json(numbers));
}

}  // namespace
}  // namespace json
}  // namespace fleetpulse
