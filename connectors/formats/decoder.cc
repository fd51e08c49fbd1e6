#include "connectors/formats/decoder.h"

#include <array>
#include <istream>
#include <limits>
#include <utility>

#include "connectors/formats/detection.h"
#include "connectors/formats/input/gzip.h"
#include "connectors/formats/input/record_splitter.h"
#include "connectors/formats/input/schema_frame.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

struct BinaryFormat {
  std::string_view magic;
  std::string_view advice;
};

/// Files that get one rejection that says what to do, rather than one for each stray line break.
constexpr std::array<BinaryFormat, 5> kBinaryFormats{{
    {"\x1F\x8B", "compressed with gzip twice; pipe it through zcat"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd; pipe it through zstdcat"},
    {"PK\x03\x04", "a zip archive or a workbook; unpack it, or save it as CSV"},
    {"\xD0\xCF\x11\xE0", "a workbook; save it as CSV"},
    {"PAR1\x15", "a Parquet file; export it as CSV or JSON Lines"},
}};

Rejection message_too_large(std::string_view state) {
  return {.reason = RejectReason::kTooLarge,
          .cause = "the message is over " + std::to_string(kMaxMessageBytes / kMebibyte) + " MiB" +
                   std::string{state} + "; send it in parts",
          .line = 1};
}

void report_damage(const GzipBuffer& gzip, const Input& content, EventSink& sink) {
  if (!gzip.damage().empty()) {
    sink.reject({.cause = gzip.damage(), .line = content.line()});
  }
}

}  // namespace

class Decoder::Implementation {
 public:
  void decode(Input& input, const DecodeOptions& options, EventSink& sink, std::size_t max_nodes,
              const GzipBuffer* gzip = nullptr) {
    Output output{input, options, builder_, sink, max_nodes};
    output.was_cut_short = [gzip] { return gzip != nullptr && !gzip->damage().empty(); };
    for (const auto& [magic, advice] : kBinaryFormats) {
      if (input.peek(0) == magic[0] && input.has(magic.size() - 1) &&
          input.window().starts_with(magic)) {
        output.reject({.cause = "the input is " + std::string{advice}}, {1, input.window()});
        return;
      }
    }
    if (framed_content(input.window()) == Framed::kBinary) {
      sink.reject({.cause = "the input is Avro or Protobuf in a schema registry's frame; have its "
                            "producer write JSON, with or without the frame",
                   .line = 1});
      return;
    }
    const Detection found = options.format == Format::kAuto
                                ? detect(input, options)
                                : Detection{table_of(options.format, input)};
    if (found.table != nullptr) {
      reader_of(*found.table).decode(input, output);
    } else {
      router_.begin(options.format, found.is_log);
      read_records(input, router_, output);
    }
    output.finish();
  }

 private:
  static const FormatEntry* table_of(Format format, Input& input) {
    const FormatList entries = formats_for(format);
    if (entries.empty() || entries[0]->make_reader == nullptr || entries[0]->read_line != nullptr) {
      return nullptr;
    }
    return entries[0]->claims_object != nullptr && input.peek(0) == '{' ? nullptr : entries[0];
  }

  FormatReader& reader_of(const FormatEntry& table) {
    std::unique_ptr<FormatReader>& reader = readers_[table.format];
    if (!reader) {
      reader = table.make_reader();
    }
    return *reader;
  }

  Router router_;
  EnumMap<Format, std::unique_ptr<FormatReader>> readers_;
  EventBuilder builder_;
};

Decoder::Decoder() : implementation_{std::make_unique<Implementation>()} {}
Decoder::Decoder(Decoder&&) noexcept = default;
Decoder& Decoder::operator=(Decoder&&) noexcept = default;
Decoder::~Decoder() = default;

void Decoder::decode(std::string_view bytes, const DecodeOptions& options, EventSink& sink) {
  if (bytes.size() > kMaxMessageBytes) {
    sink.reject(message_too_large(""));
    return;
  }
  Input input{bytes};
  if (!is_gzip(input)) {
    implementation_->decode(input, options, sink, kMaxNodesInMessage);
    return;
  }
  GzipBuffer gzip{input};
  const std::string unpacked = gzip.read_message();
  if (unpacked.size() > kMaxMessageBytes) {
    sink.reject(message_too_large(" once unpacked"));
    return;
  }
  if (gzip.is_corrupt()) {
    sink.reject({.cause = "the gzip data is damaged, so none of it was read", .line = 1});
    return;
  }
  Input content{unpacked};
  implementation_->decode(content, options, sink, kMaxNodesInMessage, &gzip);
  report_damage(gzip, content, sink);
}

void Decoder::decode_stream(std::istream& input, const DecodeOptions& options, EventSink& sink) {
  constexpr std::size_t kNoLimit = std::numeric_limits<std::size_t>::max();
  Input bytes{input};
  if (!is_gzip(bytes)) {
    implementation_->decode(bytes, options, sink, kNoLimit);
    return;
  }
  GzipBuffer gzip{bytes};
  std::istream unpacked{&gzip};
  Input content{unpacked};
  implementation_->decode(content, options, sink, kNoLimit, &gzip);
  unpacked.ignore(std::numeric_limits<std::streamsize>::max());  // Rejected input is still unread.
  report_damage(gzip, content, sink);
}

}  // namespace fleetpulse::formats
