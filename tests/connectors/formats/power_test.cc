// Power as meters send it and as people save it, and the other things that spreadsheets do.

#define ZLIB_CONST
#include <zlib.h>

#include "connectors/formats/settings.h"
#include "events/limits.h"
#include "tests/connectors/formats/decoded.h"

namespace fleetpulse::formats {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

DecodeOptions with(std::string_view settings) {
  return configure(kOptions, parse_settings(settings));
}

Event reading(const std::string& board, double watts, Time time = kMorning) {
  return {.body = PowerMessage{board, {.time = time, .watts = watts}}};
}

/// An input, the source's settings, and what a message about it must say.
struct Case {
  std::string bytes;
  std::string settings;
  std::string advice;
};

void expect_events(const std::vector<Case>& cases, const std::vector<Event>& expected) {
  for (const Case& each : cases) {
    const Decoded decoded = decode(each.bytes, with(each.settings));
    EXPECT_EQ(decoded.events, expected) << each.bytes;
    EXPECT_THAT(decoded.rejections, IsEmpty()) << each.bytes;
  }
}

void expect_refused(const std::vector<Case>& cases) {
  for (const Case& each : cases) {
    const Decoded decoded = decode(each.bytes, with(each.settings));
    EXPECT_THAT(decoded.events, IsEmpty()) << each.bytes;
    EXPECT_THAT(
        decoded.rejections,
        AllOf(Not(IsEmpty()), Each(testing::Field(&Rejection::cause, HasSubstr(each.advice)))))
        << each.bytes;
  }
}

std::string line(const std::string& fields, const std::string& tags = "board=a") {
  return "m," + tags + " " + fields + " 1772359200000000000\n";
}

std::string sample(const std::string& name, const std::string& value,
                   const std::string& labels = R"("board":"a")") {
  return R"({"timestamp":"2026-03-01T10:00:00Z","name":")" + name + R"(","value":")" + value +
         R"(","labels":{)" + labels + "}}\n";
}

std::string resource(const std::string& schema, const std::string& members) {
  return R"({"@odata.type":"#X.v1.)" + schema + R"(","Context":"a","Timestamp":1772359200,)" +
         members + "}\n";
}

std::string circuit(const std::string& type, const std::string& id, const std::string& power) {
  return resource("Circuit", R"("CircuitType":")" + type + R"(","Id":")" + id + "\"," + power);
}

std::string watts(const std::string& value) {
  return R"("PowerWatts":{"Reading":)" + value + "}";
}

std::string report(const std::vector<std::pair<std::string, std::string>>& values) {
  std::string entries;
  for (const auto& [property, value] : values) {
    entries.append(entries.empty() ? "" : ",").append(R"({"MetricProperty":"/Switchgear/1/)");
    entries.append(property).append(R"(/Reading","MetricValue":")").append(value).append("\"}");
  }
  return resource("MetricReport", R"("MetricValues":[)" + entries + "]");
}

const std::string kPhases =
    R"("PolyPhasePowerWatts":{"Line1ToNeutral":{"Reading":1000},"Line2ToNeutral":{"Reading":1},)"
    R"("Line3ToNeutral":{"Reading":null},"Line1ToLine2":{"Reading":700}})";

TEST(Meters, EveryProducerGivesTheSameReading) {
  expect_events(
      {{line(R"(active_power_kw=1.001,trips=0i,on=T,note="x, \"y\" z=1")")},
       {line("load_watts=1001u,l1_watts=300,limit_watts=2000,max_kw=2,energy_kwh=9")},
       {"modbus,host=h,name=a,slave_id=4 p_kw=1.001 1772359200"},
       {line("P=1.001,Q=5", "feed\\ id=a"), "power.field=P&power.unit=kW&power.board=feed id"},
       {"m,board=a w=1001 1772359200000", "power.timestamp_unit=ms"},
       {line("in_kw=1.001,out_kw=0.9"), "power.field=in_kw"},
       {R"({"name":"p_kw","tags":{"board":"a"},"fields":{"gauge":1.001},"timestamp":1772359200})"},
       {R"({"metrics":[{"name":"m","tags":{"board":"a"},"fields":{"w":"1001"},)"
        R"("timestamp":"2026-03-01T10:00:00Z"}]})"},
       {sample("msb_watts", "1001") + sample("msb_watts", "300", R"("board":"a","phase":"L1")")},
       {sample("x", "1.001") + sample("y_watts", "5"), "power.metric=x&power.unit=kW"},
       {resource("PowerDistributionMetrics", watts("1001"))},
       {circuit("Mains", "A", watts("1001") + "," + kPhases) + circuit("Branch", "A", watts("5"))},
       {circuit("Mains", "A", kPhases), "power.phases=Line1ToNeutral,Line2ToNeutral"},
       {report({{"Mains/A#/PowerWatts", "999"},
                {"Metrics#/PowerWatts", "1001"},
                {"Branches/A#/PowerWatts", "5"},
                {"Mains/A#/Voltage", "480"}})},
       {report({{"Sensors/P#", "1.001"}}), "power.metric=P#/Reading&power.unit=kW"}},
      {reading("a", 1001)});
}

TEST(Meters, WhatIsNotPlainIsRefusedWithWhatToSet) {
  expect_refused(
      {{line("in_kw=1,out_kw=2"), "", "set power.field"},
       {line("active_power=1"), "", "set power.unit"},
       {line("power_mw=1"), "", "set power.unit"},
       {line("p_kw=1"), "power.unit=W", "another unit"},
       {line("p_kw=1", "host=h"), "power.field=p_kw",
        R"(power.board to the tag that does: it has "host")"},
       {line(R"(p_kw="high")"), "", "not a number"},
       {line("p_kw=1,5"), "format=telegraf", "key=value"},
       {"m,board=a p_kw=1", "", "no timestamp"},
       {line("p_kw=1"), "power.timestamp_unit=s", "power.timestamp_unit"},
       {report({{"Mains/A#/PowerWatts", "1"}, {"Mains/B#/PowerWatts", "2"}}), "", "power.circuit"},
       {report({{"Sensors/P#", "1"}}), "power.metric=P#/Reading", "set power.unit"},
       {resource("PowerDistributionMetrics", watts("1")), "power.board=Site", "Kafka key"}});
}

std::string sensor(const std::string& id, const std::string& reading, const std::string& more) {
  return resource("Sensor",
                  R"("ReadingType":"Power","Id":")" + id + R"(","Reading":)" + reading + more);
}

std::string members(const std::string& list) {
  return R"("Members":[)" + list + "]";
}

TEST(Meters, RedfishIsReadFromCollectionsSensorsAndPhases) {
  const std::string total = R"(,"ElectricalContext":"Total","PhysicalContext":"Chassis")";
  const auto phase = [](const std::string& lines) {
    return R"(,"PhysicalContext":"ACInput","ElectricalContext":")" + lines + '"';
  };
  const std::string mains =
      members(circuit("Mains", "A", watts("1000")) + "," + circuit("Mains", "B", watts("1")));
  const std::string phases = R"("PolyPhasePowerWatts":{"Line1ToNeutral":{"Reading":1000},)";
  expect_events(
      {{circuit("Mains", "A", phases + R"("Line1ToLine2":{"Reading":1}})")},
       {circuit("Mains", "A",
                phases + R"("Line2ToNeutral":{"Reading":1},"Line1ToLine2":{"Reading":null}})")},
       {resource("CircuitCollection", mains)},
       {resource("PowerDistribution", R"("Mains":{)" + mains + R"(},"Branches":{)" +
                                          members(circuit("Branch", "A", watts("5"))) + "}")},
       {resource("PowerDistributionCollection",
                 members(resource("PowerDistribution", R"("Metrics":{)" + watts("1001") + "}")))},
       {sensor("P", "1001", total) + sensor("L1", "300", phase("Line1ToNeutral"))},
       {sensor("P", "1.001", R"(,"ReadingUnits":"kW")") +
        sensor("S", "9", R"(,"PhysicalContext":"Chassis")")},
       {sensor("P", "1001", total) + sensor("Q", "5", total), "power.metric=P"},
       {resource("SensorCollection",
                 members(sensor("B", "5", total) + "," + sensor("P", "1001", total)))},
       {resource("SensorCollection", members(sensor("1", "1000", phase("Line1ToNeutral")) + "," +
                                             sensor("2", "1", phase("Line2ToNeutral"))))}},
      {reading("a", 1001)});
  expect_events({{resource("CircuitCollection", mains), "power.circuit=Mains"}},
                {reading("a/A", 1000), reading("a/B", 1)});
  EXPECT_THAT(rejection_of(sensor("P", "1", total) + sensor("Q", "5", total)).cause,
              HasSubstr("power.metric"));
}

TEST(Meters, PrometheusAnswersAreReadSeriesBySeries) {
  const auto answer = [](const std::string& type, const std::string& series) {
    return R"({"status":"success","data":{"resultType":")" + type + R"(","result":[)" + series +
           "]}}";
  };
  const std::string named = R"({"metric":{"__name__":"p_kw","board":"a"},)";
  const std::string range = named + R"("values":[[1772359140,"NaN"],[1772359200.0,"1.001"]]})";
  const std::string summed =
      answer("vector", R"({"metric":{"board":"a"},"value":[1772359200,"1001"]})");
  expect_events({{answer("matrix", range)},
                 {"[" + range + "]"},
                 {summed, "power.unit=W"},
                 {answer("vector", named + R"("value":[1772359200,"1.001"]})")}},
                {reading("a", 1001)});
  expect_refused(
      {{summed, "", "set power.unit"},
       {R"({"status":"error","errorType":"timeout","error":"too slow"})", "", "too slow"}});
}

TEST(Meters, AServersManyFieldsInWattsAreOneSkip) {
  const Decoded decoded =
      decode(line(R"(input_watts=9,output_watts=8,peak_power="n/a")", "source=gx1"));
  EXPECT_THAT(decoded.rejections, IsEmpty());
  EXPECT_THAT(decoded.skips, ElementsAre(SkipReason::kUnrelatedMetric));
}

TEST(Meters, WattsOfNoBoardAreSkippedWithAWarning) {
  const Decoded decoded = decode(sample("server_watts", "400", R"("instance":"gx1")"));
  EXPECT_THAT(decoded.skips, ElementsAre(SkipReason::kUnrelatedMetric));
  EXPECT_THAT(decoded.warnings.at(0).message, HasSubstr("set power.board"));
}

TEST(Meters, ANullReadingIsAGap) {
  for (const std::string& bytes :
       {sample("p_watts", "NaN"), line("p_kw=NaN"), circuit("Mains", "A", watts("null")),
        circuit("Mains", "A", kPhases), report({{"Metrics#/PowerWatts", "null"}}),
        std::string{"time,board,watts\n1772359200,a,\n"},
        std::string{"time,a (W)\n1772359200,N/A"}}) {
    const Decoded decoded = decode(bytes, with("power.phases=Line1ToNeutral,Line3ToNeutral"));
    EXPECT_THAT(decoded.events, IsEmpty()) << bytes;
    EXPECT_THAT(decoded.skips, ElementsAre(SkipReason::kNullReading)) << bytes;
  }
}

TEST(Meters, ANoDataMarkerIsRejected) {
  const Decoded decoded = decode(line("w=640") + line("w=140737488355328") + line("w=655"));
  EXPECT_THAT(decoded.events, ElementsAre(reading("a", 640), reading("a", 655)));
  EXPECT_THAT(decoded.rejections, SizeIs(1));
  expect_refused({{line("w=4294967295i"), "", "no data"},
                  {line("kw=4294967.295"), "", "no data"},
                  {line("kw=65535"), "", "no data"},
                  {"time,a (kW)\n1772359200,32767", "", "no data"},
                  {line("w=-1"), "", "negative"}});
}

TEST(Meters, KafkaSuppliesTheBoardAndTimeThatRedfishLacks) {
  DecodeOptions options = kOptions;
  options.record = KafkaRecord{"msb-1", kMorning};
  const std::string bytes =
      R"({"@odata.type":"#X.v1.PowerDistributionMetrics",)" + watts("7") + "}";
  EXPECT_THAT(decode_message(bytes, options).events, ElementsAre(reading("msb-1", 7)));
}

TEST(Meters, TwoMainsAreTwoBoardsOrAMessage) {
  const std::string bytes = circuit("Mains", "A", watts("1")) + circuit("Mains", "B", watts("2")) +
                            resource("PowerDistributionMetrics", watts("3"));
  EXPECT_THAT(rejection_of(bytes).cause, HasSubstr("power.circuit"));
  expect_events({{bytes, "power.circuit=Mains"}}, {reading("a/A", 1), reading("a/B", 2)});
}

TEST(Spreadsheets, EveryLayoutOfPowerGivesTheSameReadings) {
  const std::string at = "\n2026-03-01 10:00";
  expect_events(
      {{"time,board,watts" + at + ",a,1001" + at + ",b,2000" + at + ",Total,3001"},
       {"Timestamp;Switchboard;Load (kW)" + at + ";a;1,001" + at + ";b;2"},
       {"time,board,real_power_mw,energy (kWh)" + at + ",a,0.001001,5" + at + ",b,0.002,5"},
       {"time,board,watts\n,,W" + at + ",a,1001" + at + ",b,2000 W"},
       {"time,board,power,unit" + at + ",a,1.001,kW" + at + ",b,2000,W"},
       {"Zeit,Feld,Last" + at + ",a,1.001" + at + ",b,2",
        "map.time=zeit&map.board=Feld&map.watts=Last&power.unit=kW"},
       {"Date,2026-03-02\n\nTime,a (kW),b [W],Total (kW),a max (kW)" + at + ",1.001,2000,3.001,9"},
       {"time,a,b" + at + ",1.001,2\nTotal,1.001,2", "power.unit=kW"},
       {"Time,a,b,Humidity\n1772359140,,,40%" + at + ",1.001 kW,2000 W,41%"},
       {"Time,Metric,Value" + at + ",a,1001 W" + at + ",b,2 kW"},
       {"Series,Time,Value\na,1772359200,1001\nb,1772359200,2000\nb,1772359260,undefined",
        "power.unit=W"},
       {R"(Time,"p_watts{board=""a"", job=""m""}","{__name__=""p_kw"", board=""b""}","volts{board=""a""}")" +
        at + ",1.001 kW,2,480"},
       {"Time;Series;Value" + at + R"(;p_watts{board="a"};1001)" + at + R"(;p_kw{feed="b"};2)" +
        at + R"(;volts{board="a"};480)"},
       {"time,type,board,watts" + at + ",PDU,a,1001" + at + ",PDU,b,2000"},
       {"time,a,b\n,kW,(MW)" + at + ",1.001,0.002"},
       {"Time (UTC),a_w,b_w" + at + ",1001,2000", "time_zone=Asia/Tokyo"},
       {"Date,Time,a (W),b (W)\n1 Mar 2026,10:00 AM,1001,2000"},
       {"Tag;Uhr;a (W);b (W)\n01.03.2026;10:00;1001;2000", "map.time=Tag + Uhr&date_order=dmy"}},
      {reading("a", 1001), reading("b", 2000)});
}

TEST(Spreadsheets, ALayoutThatIsNotPlainIsRefusedByName) {
  const std::string row = "\n1772359200,1,2";
  expect_refused({{"time,a,b" + row, "", "set power.unit"},
                  {"time,board,load" + row, "", "set power.unit"},
                  {"time,board,watts" + row, "power.unit=kW", "another unit"},
                  {"time,Feld,Last (kW)" + row, "", "set map.board"},
                  {"time,a (kW),a (W)" + row, "", "both of the board"},
                  {"time,board,energy (kWh)" + row, "map.watts=energy", "not in W"},
                  {"time,job,step" + row, "", "headed type"},
                  {"job,state,gpus" + row, "", "map.time"},
                  {"time,a (kW)\n1772359200,5 MW", "", "does not fit"}});
  EXPECT_THAT(decode("time,board,watts" + row, with("map.gpus=Cards")).warnings.at(0).message,
              HasSubstr("Cards"));
  EXPECT_THAT(rejection_of("time\ta (W)\n1772359200\t843.500\n1772359200\t1.843,5").cause,
              HasSubstr("read as a fraction"));
}

TEST(Spreadsheets, AnAmountKeepsItsUnitWhenALaterCellSettlesItsDecimalMark) {
  const std::string header = "time,limit (kW),a (kW)\n1772359200,\"3,000\",";
  EXPECT_EQ(std::get<PowerMessage>(decode(header + "2.5").events.at(0).body).reading.limit_watts,
            3e6);
  expect_refused({{header + "2", "", "thousands"}});
}

TEST(Spreadsheets, JobsAndFaultsNeedNoTypeColumn) {
  expect_events({{"Job ID,End,State,Time Limit (h)\n7,1772359200,OOM,2"},
                 {"job,time,state,time_limit_s\n7,1772359200,oom,120 min"}},
                decode("type,time,job,state,time_limit_s\njob.ended,1772359200,7,oom,7200").events);
  expect_events({{"time,node,xid\n1772359200,n,79"}},
                decode("type,time,node,xid\ngpu.fault,1772359200,n,79").events);
}

std::string dated(const std::vector<std::string>& times) {
  std::string csv = "time|board|watts";
  for (const std::string& time : times) {
    csv += "\n" + time + "|a|1";
  }
  return csv;
}

TEST(Dates, EverySpellingGivesTheSameTime) {
  std::vector<Case> cases{{dated({"27/02/26 22:00"})},
                          {dated({"26/02/27 22:00"}), "date_order=ymd"}};
  for (const char* time :
       {"27.02.2026 22:00", "2/27/2026 10:00:00 PM", "2/27/26, 10 p.m.", "27-Feb-26 22:00",
        "February 27, 2026 10:00\u202FPM", "Fri, 27 Feb 2026 22:00:00 GMT", "2026-02-27 10:00 pm",
        "2026.2.27 22:00", "20260227 22:00", "27/02/2026T23:00:00+01:00", "46080.91667",
        "46080,9166666667"}) {
    cases.push_back({dated({time})});
  }
  expect_events(cases, {reading("a", 1, kMorning - 36 * kHour)});
  expect_events({{dated({"3/1/2026 12:00 AM", "3/1/2026 12:00 PM"}), "date_order=mdy"}},
                {reading("a", 1, kMorning - 10 * kHour), reading("a", 1, kMorning + 2 * kHour)});
}

TEST(Dates, ReadingsInOrderFillBothPassesOfARepeatedHour) {
  const std::string day = "2025-10-26 ";
  expect_events({{dated({day + "01:30", day + "02:00", day + "02:30", day + "02:00", day + "02:30",
                         day + "03:00"}),
                  "time_zone=Europe/Berlin"}},
                decode(dated({"2025-10-25 23:30", day + "00:00", day + "00:30", day + "01:00",
                              day + "01:30", day + "02:00"}))
                    .events);
}

TEST(Dates, AnyOtherRowSettlesTheOrderOfDayAndMonth) {
  expect_events({{dated({"01/02/2026", "02/02/2026", "13/02/2026", "01/03/2026"})},
                 {dated({"2/1/2026", "2/2/2026", "2/13/2026", "3/1/2026"})}},
                decode(dated({"2026-02-01", "2026-02-02", "2026-02-13", "2026-03-01"})).events);
}

TEST(Dates, AnOrderThatNothingSettlesIsRefused) {
  expect_refused({{dated({"01/02/2026", "03/02/2026"}), "", "set date_order"},
                  {dated({"13/02/26"}), "", "set date_order"},
                  {dated({"13/02/2026"}), "date_order=mdy", "no date in the order"},
                  {dated({"13/02/2026 13:00 PM"}), "", "no time of day"}});
  EXPECT_THAT(decode(dated({"01/02/2026"}) + "\n" + dated({"13/02/2026"})).rejections, SizeIs(1));
  EXPECT_THAT(decode(dated({"13/02/2026", "02/14/2026", "02/01/2026"})).rejections, SizeIs(2));
}

TEST(Spreadsheets, RejectionsNeverHoldABatchScript) {
  const std::string header = "type,time,job,script\n";
  for (const std::string& bytes :
       {"type,time,job\n" + std::string{"{\"script\":\"a,b,c\nSECRET,SECRET,SECRET\nSECRET\"}"},
        header + "job.started,1772359200,,SECRET",
        header + "job.started,1772359200,a,\"x\nSECRET,SECRET,a,b"}) {
    const Decoded decoded = decode(bytes);
    EXPECT_THAT(decoded.rejections, Not(IsEmpty()));
    for (const Rejection& rejection : decoded.rejections) {
      EXPECT_THAT(rejection.cause + rejection.text, Not(HasSubstr("SECRET"))) << bytes;
    }
  }
}

std::string gzip(std::string_view text, int level = Z_BEST_SPEED) {
  z_stream zlib{};
  deflateInit2(&zlib, level, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&zlib, text.size()), '\0');
  zlib.next_in = reinterpret_cast<const Bytef*>(text.data());
  zlib.avail_in = text.size();
  zlib.next_out = reinterpret_cast<Bytef*>(packed.data());
  zlib.avail_out = packed.size();
  deflate(&zlib, Z_FINISH);
  packed.resize(zlib.total_out);
  deflateEnd(&zlib);
  return packed;
}

TEST(Gzip, AnyFormatIsUnpackedEvenInSeveralParts) {
  expect_events({{gzip(line("w=1"))},
                 {gzip(sample("w", "1")) + std::string(3, '\0')},
                 {gzip("time,a (W)\n17723") + gzip("59200,1")}},
                {reading("a", 1)});
}

TEST(Gzip, AFileCutAtAnyByteYieldsNoHalfNumber) {
  const std::string packed =
      gzip("time,a (W)\n1772359200,1234\n1772359200,1234\n", Z_NO_COMPRESSION);
  for (std::size_t length = 2; length < packed.size(); ++length) {
    const Decoded decoded = decode(packed.substr(0, length));
    EXPECT_THAT(decoded.events, Each(reading("a", 1234)));
    EXPECT_THAT(decoded.rejections.at(0).cause, HasSubstr("cut short"));
  }
}

TEST(Gzip, AMessageThatUnpacksPastTheLimitIsRefusedWhole) {
  const std::string part = gzip(std::string(kMebibyte, '\n'));
  std::string bytes = gzip(line("w=1"));
  for (std::size_t size = 0; size < kMaxMessageBytes; size += kMebibyte) {
    bytes += part;
  }
  const Decoded decoded = decode_message(bytes);
  EXPECT_THAT(decoded.events, IsEmpty());
  EXPECT_EQ(decoded.rejections.at(0).reason, RejectReason::kTooLarge);
}

}  // namespace
}  // namespace fleetpulse::formats
