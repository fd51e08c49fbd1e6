#include "connectors/formats/settings.h"

#include <fmt/format.h>

#include <charconv>
#include <memory>

#include "base/text.h"
#include "base/time_parser.h"
#include "connectors/formats/setting_reader.h"
#include "connectors/formats/source_settings.h"

namespace fleetpulse::formats {
namespace {

constexpr std::size_t kEscapeBytes = 3;

void append_escaped(std::string_view text, std::string& out) {
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte > ' ' && byte <= '~' && std::string_view{"%&=+#"}.find(letter) == std::string::npos) {
      out += letter;
    } else {
      out += fmt::format("%{:02X}", byte);
    }
  }
}

std::string unescape(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    unsigned byte = 0;
    const bool escaped = text[0] == '%' && text.size() >= kEscapeBytes &&
                         std::from_chars(&text[1], text.begin() + kEscapeBytes, byte, 16).ptr ==
                             text.begin() + kEscapeBytes;
    plain += escaped ? static_cast<char>(byte) : text[0];
    text.remove_prefix(escaped ? kEscapeBytes : 1);
  }
  return plain;
}

void read_options(SettingReader& reader, DecodeOptions& options) {
  options.cluster = reader.text("cluster").value_or(options.cluster);
  if (const auto zone = reader.text("time_zone")) {
    if (!is_time_zone(*zone)) {
      throw SettingError("time_zone", unknown_zone_complaint(*zone));
    }
    options.time_zone = *zone;
  }
  options.format = reader.choice<Format>("format").value_or(options.format);
}

}  // namespace

DecodeOptions configure(DecodeOptions options, const SettingList& settings) {
  SettingReader reader{settings};
  read_options(reader, options);
  SourceSettings source{
      .job = reader.text("job").value_or(""),
      .node = reader.text("node").value_or(""),
      .time_source = reader.choice<TimeSource>("time_source").value_or(TimeSource::kMessage),
      .node_names = reader.choice<NodeNames>("node_names").value_or(NodeNames::kShort),
      .columns = reader.texts("columns"),
      .job_field = reader.text("job_field").value_or(""),
      .team_labels = reader.texts("team_label"),
      .user_labels = reader.texts("user_label"),
      .power = read_power_settings(reader),
      .csv = read_csv_settings(reader),
      .written = settings};
  reader.reject_unknown_keys();
  std::erase_if(source.written, [](const auto& setting) {
    return setting.first == "format" || setting.first == "cluster" || setting.first == "time_zone";
  });
  options.source = std::make_shared<const SourceSettings>(std::move(source));
  return options;
}

const SourceSettings& source_of(const DecodeOptions& options) {
  static const SourceSettings defaults;
  return options.source ? *options.source : defaults;
}

std::string save_source(const DecodeOptions& options) {
  std::string query;
  for (const auto& [key, value] : source_of(options).written) {
    query += query.empty() ? "" : "&";
    append_escaped(key, query);
    query += '=';
    append_escaped(value, query);
  }
  return query;
}

SettingList parse_settings(std::string_view query) {
  SettingList settings;
  while (!query.empty()) {
    std::string_view value = take_until(query, '&');
    if (value.find('=') == std::string_view::npos) {
      throw SettingError(to_valid_utf8(value, value.size()), "has no value; write key=value");
    }
    const std::string_view key = take_until(value, '=');
    settings.emplace_back(unescape(key), unescape(value));
  }
  return settings;
}

}  // namespace fleetpulse::formats
