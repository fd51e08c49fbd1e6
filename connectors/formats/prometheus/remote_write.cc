#include "connectors/formats/prometheus/remote_write.h"

#include <fmt/core.h>
#include <snappy.h>

#include <cmath>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <utility>
#include <vector>

#include "base/time_parser.h"
#include "connectors/formats/prometheus/series.h"

namespace fleetpulse::formats {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

constexpr std::uint32_t bytes_field(std::uint32_t number) {
  return protozero::tag_and_type(number, pbf_wire_type::length_delimited);
}

// The fields that are read, of prometheus.WriteRequest and io.prometheus.write.v2.Request.
constexpr std::uint32_t kSeriesOfVersion1 = bytes_field(1);
constexpr std::uint32_t kSymbolsOfVersion2 = bytes_field(4);
constexpr std::uint32_t kSeriesOfVersion2 = bytes_field(5);
constexpr std::uint32_t kLabelsOfSeries = bytes_field(1);
constexpr std::uint32_t kSamplesOfSeries = bytes_field(2);
constexpr std::uint32_t kNameOfLabel = bytes_field(1);
constexpr std::uint32_t kValueOfLabel = bytes_field(2);
constexpr std::uint32_t kValueOfSample = protozero::tag_and_type(1, pbf_wire_type::fixed64);
constexpr std::uint32_t kTimeOfSample = protozero::tag_and_type(2, pbf_wire_type::varint);

std::string unpack_snappy(std::string_view body) {
  std::size_t length = 0;
  if (snappy::GetUncompressedLength(body.data(), body.size(), &length) &&
      length > kMaxWriteRequestBytes) {
    throw BadWriteRequest(fmt::format("the body is over {} MiB once unpacked; lower "
                                      "queue_config.max_samples_per_send",
                                      kMaxWriteRequestBytes / kMebibyte));
  }
  std::string unpacked;
  if (!snappy::Uncompress(body.data(), body.size(), &unpacked)) {
    throw BadWriteRequest("the body is not in Snappy's block format");
  }
  return unpacked;
}

std::string_view take_bytes(pbf_reader& message) {
  const protozero::data_view bytes = message.get_view();
  return {bytes.data(), bytes.size()};
}

/// Every value of a repeated field of strings or messages.
std::vector<std::string_view> repeated(std::string_view bytes, std::uint32_t field) {
  std::vector<std::string_view> values;
  for (pbf_reader message{bytes.data(), bytes.size()}; message.next();) {
    if (message.tag_and_type() == field) {
      values.push_back(take_bytes(message));
    } else {
      message.skip();
    }
  }
  return values;
}

std::pair<std::string_view, std::string_view> written_label(pbf_reader message) {
  std::pair<std::string_view, std::string_view> label;
  while (message.next()) {
    if (message.tag_and_type() == kNameOfLabel) {
      label.first = take_bytes(message);
    } else if (message.tag_and_type() == kValueOfLabel) {
      label.second = take_bytes(message);
    } else {
      message.skip();
    }
  }
  return label;
}

/// Version 2 gives a series' labels as positions among the request's `symbols`: name, value, ...
void add_referenced_labels(pbf_reader& message, std::span<const std::string_view> symbols,
                           Metric& series) {
  bool is_name = true;
  for (const std::uint32_t position : message.get_packed_uint32()) {
    if (position >= symbols.size()) {
      throw BadWriteRequest("a label refers to a symbol that the request lacks");
    }
    (is_name ? series.labels.emplace_back().first : series.labels.back().second) = symbols[position];
    is_name = !is_name;
  }
}

Sample written_sample(pbf_reader message) {
  Sample sample{.value = 0};  // Protobuf leaves out a field that is zero.
  while (message.next()) {
    if (message.tag_and_type() == kValueOfSample) {
      // The marker for a series that has ended is a NaN.
      const double value = message.get_double();
      sample.value = std::isfinite(value) ? std::optional{value} : std::nullopt;
    } else if (message.tag_and_type() == kTimeOfSample) {
      sample.time = from_unix_time(static_cast<double>(message.get_int64()));
    } else {
      message.skip();
    }
  }
  return sample;
}

std::size_t read_request(std::string_view request, WriteProtocol protocol, Output& output) {
  const bool is_version_2 = protocol == WriteProtocol::kVersion2;
  const std::vector symbols = repeated(request, kSymbolsOfVersion2);
  GpuScrapes scrapes;
  std::size_t count = 0;
  for (const std::string_view bytes :
       repeated(request, is_version_2 ? kSeriesOfVersion2 : kSeriesOfVersion1)) {
    Metric series;
    std::vector<Sample> samples;
    for (pbf_reader message{bytes.data(), bytes.size()}; message.next();) {
      if (message.tag_and_type() == kSamplesOfSeries) {
        samples.push_back(written_sample(message.get_message()));
      } else if (message.tag_and_type() != kLabelsOfSeries) {
        message.skip();
      } else if (is_version_2) {
        add_referenced_labels(message, symbols, series);
      } else {
        series.labels.push_back(written_label(message.get_message()));
      }
    }
    if (series.labels.size() > kMaxSeriesLabels) {
      throw BadWriteRequest(fmt::format("a series has over {} labels", kMaxSeriesLabels));
    }
    series.name = series.label("__name__");
    count += samples.size();
    read_samples(std::move(series), samples, scrapes, output);
  }
  scrapes.send(output);
  return count;
}

}  // namespace

std::size_t read_remote_write(std::string_view body, WriteProtocol protocol,
                              const DecodeOptions& options, EventSink& sink) {
  const Input no_text{std::string_view{}};
  EventBuilder builder;
  Output output{no_text, options, builder, sink, kMaxNodesInMessage};
  try {
    return read_request(unpack_snappy(body), protocol, output);
  } catch (const protozero::exception&) {
    throw BadWriteRequest("the body's Protobuf is damaged or cut short");
  }
}

}  // namespace fleetpulse::formats
