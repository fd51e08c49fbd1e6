#include "connectors/formats/input/transcoder.h"

#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>

#include <array>
#include <cstdint>
#include <stdexcept>

namespace fleetpulse::formats {
namespace {

/// Out of 100. Any bytes at all get 10, and UTF-8 with a stray NUL 20 or 30.
constexpr std::int32_t kLeastConfidence = 40;
constexpr std::size_t kChunkUnits = 4096;

void check(UErrorCode status) {
  if (U_FAILURE(status) != 0) {
    throw std::runtime_error(std::string{"the text could not be decoded: "} + u_errorName(status));
  }
}

class IcuTranscoder : public Transcoder {
 public:
  explicit IcuTranscoder(const char* encoding) {
    UErrorCode status = U_ZERO_ERROR;
    from_.adoptInstead(ucnv_open(encoding, &status));
    to_.adoptInstead(ucnv_open("UTF-8", &status));
    check(status);
  }

  void append(std::string_view bytes, bool is_last, std::string& utf8) override {
    const char* source = bytes.empty() ? "" : bytes.data();
    const char* const end = source + bytes.size();
    UErrorCode status = U_BUFFER_OVERFLOW_ERROR;
    while (status == U_BUFFER_OVERFLOW_ERROR) {
      status = U_ZERO_ERROR;
      std::array<char, kChunkUnits> chunk;
      char* target = chunk.data();
      ucnv_convertEx(to_.getAlias(), from_.getAlias(), &target, chunk.end(), &source, end,
                     pivot_.data(), &pivot_source_, &pivot_target_, pivot_.end(), /*reset=*/0,
                     /*flush=*/static_cast<UBool>(is_last), &status);
      utf8.append(chunk.data(), target);
    }
    check(status);
  }

 private:
  icu::LocalUConverterPointer from_;
  icu::LocalUConverterPointer to_;
  std::array<UChar, kChunkUnits> pivot_{};
  UChar* pivot_source_ = pivot_.data();
  UChar* pivot_target_ = pivot_.data();
};

}  // namespace

std::unique_ptr<Transcoder> Transcoder::open(std::string_view sample) {
  sample = sample.substr(0, kSampleBytes);
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector{ucsdet_open(&status)};
  ucsdet_setText(detector.getAlias(), sample.data(), static_cast<std::int32_t>(sample.size()),
                 &status);
  const UCharsetMatch* const match = ucsdet_detect(detector.getAlias(), &status);
  if (match == nullptr || ucsdet_getConfidence(match, &status) < kLeastConfidence) {
    return nullptr;
  }
  // ICU also guesses at code pages, but from so few bytes that would garble names in silence.
  const std::string_view name = ucsdet_getName(match, &status);
  return name.starts_with("UTF-") ? std::make_unique<IcuTranscoder>(name.data()) : nullptr;
}

}  // namespace fleetpulse::formats
