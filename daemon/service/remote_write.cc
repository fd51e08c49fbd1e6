#include "daemon/service/remote_write.h"

#include <absl/strings/ascii.h>

#include <string>
#include <utility>
#include <vector>

#include "base/http/problem.h"
#include "base/json/writer.h"
#include "connectors/formats/native/encoder.h"
#include "connectors/formats/prometheus/remote_write.h"
#include "connectors/formats/scan.h"
#include "daemon/service/decoding.h"

namespace fleetpulse::service {
namespace {

/// A request's events as native JSON, and the first of its rejections.
struct WrittenEvents : formats::EventSink {
  /// A series that is wrong is wrong in every scrape, so a few say it all.
  static constexpr std::size_t kMostRejections = 3;

  void accept(Event&& event, std::int64_t /*line*/) override {
    formats::append_json(event, lines);
    lines += '\n';
    if (lines.size() > kMaxMessageBytes) {
      throw http::Problem(http::kContentTooLarge, "the request holds too many samples", "body");
    }
  }

  void reject(Rejection&& rejection) override {
    if (rejections.size() < kMostRejections) {
      rejections.push_back(std::move(rejection));
    }
  }

  std::string lines;
  std::vector<Rejection> rejections;
};

std::string lower_case_header(const http::Request& request, std::string_view name) {
  const auto header = request.headers.find(name);
  return header == request.headers.end() ? "" : absl::AsciiStrToLower(header->second);
}

/// A 415 is also what makes a sender fall back from a protocol of its own.
formats::WriteProtocol protocol_of(const http::Request& request) {
  if (!formats::is_one_of(lower_case_header(request, "content-encoding"), {"", "snappy"})) {
    throw http::Problem(http::kUnsupportedMediaType, "remote write is packed with snappy",
                        "Content-Encoding");
  }
  const std::string type = lower_case_header(request, "content-type");
  if (formats::mentions(type, "io.prometheus.write.v2.request")) {
    return formats::WriteProtocol::kVersion2;
  }
  if (formats::mentions(type, "proto=") && !formats::mentions(type, "prometheus.writerequest")) {
    throw http::Problem(http::kUnsupportedMediaType, "only remote write 1.0 and 2.0 are read",
                        "Content-Type");
  }
  return formats::WriteProtocol::kVersion1;
}

/// A sender retries after a 5xx, and logs a 4xx and goes on.
http::Response response_to_write(const Outcome& outcome, const std::vector<Rejection>& refused,
                                 std::size_t samples) {
  if (outcome.failure) {
    return http::Problem(http::kUnavailable, *outcome.failure).to_response();
  }
  const std::vector<Rejection>& errors = refused.empty() ? outcome.acknowledgement.errors : refused;
  if (!errors.empty()) {
    const std::string detail = "some samples were rejected, and the rest stored: " + errors[0].cause;
    return http::Problem(http::kBadRequest, detail, errors[0].field).to_response();
  }
  return {.body = json::to_line(outcome.acknowledgement, answers::describe_acknowledgement),
          .headers = {{"X-Prometheus-Remote-Write-Samples-Written", std::to_string(samples)}}};
}

}  // namespace

http::Operation remote_write_operation() {
  return {.name = "remote_write",
          .method = "POST",
          .path = "/api/v1/write",
          .summary = "Take Prometheus's remote write",
          .description =
              "Versions 1.0 and 2.0. GPU exporters' series and boards' power become events, and "
              "other series are skipped. A 200 means that the events are durable.",
          .query = {kInputCluster, kInputSource},
          .body = {{"application/x-protobuf", {}}},
          .answer = {{http::kJson, json::shape_of<answers::Acknowledgement>(
                                       answers::describe_acknowledgement)}}};
}

void take_remote_write(const http::Request& request, formats::DecodeOptions options, Intake& intake,
                       const http::Responder& respond) {
  WrittenEvents events;
  std::size_t samples = 0;
  try {
    samples = formats::read_remote_write(request.body, protocol_of(request), options, events);
  } catch (const formats::BadWriteRequest& error) {
    throw http::Problem(http::kBadRequest, error.what(), "body");
  }
  auto done = [respond, samples, refused = events.rejections](const Outcome& outcome) {
    respond(response_to_write(outcome, refused, samples));
  };
  if (events.lines.empty() && events.rejections.empty()) {
    done({});
    return;
  }
  options.format = formats::Format::kJson;
  intake.submit({std::move(events.lines), std::move(options), std::move(done),
                 std::move(events.rejections), "remote_write"});
}

}  // namespace fleetpulse::service
