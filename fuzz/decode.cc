// libFuzzer's entry point for the format that $FLEETPULSE_FUZZ_FORMAT names. scripts/fuzz runs it.

#include <cstdint>
#include <cstdlib>
#include <iostream>

#include "tests/connectors/formats/promises.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace fleetpulse::formats;
  static const DecodeOptions named = [] {
    const char* format = std::getenv("FLEETPULSE_FUZZ_FORMAT");  // NOLINT(concurrency-mt-unsafe)
    return sample_options(format != nullptr ? format : "auto");
  }();
  DecodeOptions options = named;
  for (const Format format : {named.format, Format::kAuto}) {
    options.format = format;
    const std::string broken = broken_promise({reinterpret_cast<const char*>(data), size}, options);
    if (!broken.empty()) {
      std::cerr << "broken as " << fleetpulse::name_of(format) << ": " << broken << '\n';
      std::abort();
    }
  }
  return 0;
}
