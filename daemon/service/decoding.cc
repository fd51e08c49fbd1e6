#include "daemon/service/decoding.h"

#include <vector>

#include "daemon/service/process.h"

namespace fleetpulse::service {
namespace {

formats::SettingList configured_source(const std::string& name, const Config& config) {
  if (const auto source = config.sources.find(name); source != config.sources.end()) {
    return source->second;
  }
  std::vector<std::string_view> known;
  known.reserve(config.sources.size());
  for (const auto& [each, settings] : config.sources) {
    known.emplace_back(each);
  }
  throw http::Problem(
      http::kBadRequest,
      "the configuration has no [sources." + name + "]" + http::suggestion(name, known), "source");
}

}  // namespace

formats::DecodeOptions decode_options(const http::Parameters& parameters, const Config& config,
                                      const formats::SettingList& more) {
  formats::SettingList settings;
  if (const auto source = parameters.text("source")) {
    settings = configured_source(*source, config);
  }
  for (const char* key : {"format", "cluster", "job", "node", "time_zone"}) {
    if (auto value = parameters.text(key)) {
      settings.emplace_back(key, *std::move(value));
    }
  }
  settings.insert(settings.end(), more.begin(), more.end());
  try {
    formats::DecodeOptions options = source_options(config, std::move(settings));
    options.arrival = wall_clock();
    return options;
  } catch (const formats::SettingError& error) {
    throw http::Problem(http::kBadRequest, error.what(), std::string(error.key()));
  }
}

}  // namespace fleetpulse::service
