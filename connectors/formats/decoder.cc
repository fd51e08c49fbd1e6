#include "connectors/formats/decoder.h"

#include <array>
#include <utility>

#include "connectors/formats/format.h"
#include "connectors/formats/limits.h"
#include "connectors/formats/text.h"

namespace fleetpulse::formats {
namespace {

struct BinaryFormat {
  std::string_view magic;
  std::string_view advice;
};

/// Files that get one rejection that says what to do, rather than one for each stray line break.
constexpr std::array<BinaryFormat, 5> kBinaryFormats{{
    {"\x1F\x8B", "compressed with gzip; pipe it through zcat"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd; pipe it through zstdcat"},
    {"PK\x03\x04", "a zip archive or a workbook; unpack it, or save it as CSV"},
    {"\xD0\xCF\x11\xE0", "a workbook; save it as CSV"},
    {"PAR1\x15", "a Parquet file; export it as CSV or JSON Lines"},
}};

}  // namespace

class Decoder::Implementation {
 public:
  void decode(Input& input, const DecodeOptions& options, EventSink& sink) {
    Output output{input, options, builder_, sink};
    for (const auto& [magic, advice] : kBinaryFormats) {
      if (input.peek(0) == magic[0] && input.window().starts_with(magic)) {
        output.reject({.cause = "the input is " + std::string{advice}}, {1, input.window()});
        return;
      }
    }
    const Format format = options.format == Format::kAuto ? detect_format(input) : options.format;
    if (!readers_[format]) {
      readers_[format] = entry_of(format).make_reader();
    }
    readers_[format]->decode(input, output);
  }

 private:
  EnumMap<Format, std::unique_ptr<FormatReader>> readers_;
  EventBuilder builder_;
};

Decoder::Decoder() : implementation_{std::make_unique<Implementation>()} {}
Decoder::Decoder(Decoder&&) noexcept = default;
Decoder& Decoder::operator=(Decoder&&) noexcept = default;
Decoder::~Decoder() = default;

void Decoder::decode(std::string_view bytes, const DecodeOptions& options, EventSink& sink) {
  if (bytes.size() > kMaxMessageBytes) {
    sink.reject({.reason = RejectReason::kTooLarge,
                 .cause = "the message is over " + std::to_string(kMaxMessageBytes / kMebibyte) +
                          " MiB; send it in parts",
                 .line = 1,
                 .text = to_valid_utf8(bytes, kMaxRejectedTextBytes)});
    return;
  }
  Input input{bytes};
  implementation_->decode(input, options, sink);
}

void Decoder::decode_stream(std::istream& input, const DecodeOptions& options, EventSink& sink) {
  Input text{input};
  implementation_->decode(text, options, sink);
}

}  // namespace fleetpulse::formats
