#include "daemon/config/secrets.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/text.h"

namespace fleetpulse {
namespace {

constexpr std::streamsize kMaxSecretBytes = 1 << 20;
constexpr std::size_t kMinTokenLength = 16;
constexpr std::size_t kMaxTokenLength = 8192;

bool is_sound_token(std::string_view token) {
  return token.size() >= kMinTokenLength && token.size() <= kMaxTokenLength &&
         std::ranges::all_of(token, [](char letter) { return absl::ascii_isgraph(letter); });
}

}  // namespace

std::string read_secret_file(const std::filesystem::path& file, std::string_view setting) {
  // The path is left out: the likeliest slip is to give the secret itself in its place.
  const std::string subject = "the file that " + std::string{setting} + " names ";
  std::ifstream stream{file, std::ios::binary};
  if (!stream || std::filesystem::is_directory(file)) {
    const std::error_code error{stream ? EISDIR : errno, std::generic_category()};
    throw ConfigError(subject + "cannot be read: " + error.message());
  }
  std::string text(kMaxSecretBytes, '\0');
  if (stream.read(text.data(), kMaxSecretBytes)) {
    throw ConfigError(subject + "is over 1 MiB; is it the right one?");
  }
  text.resize(static_cast<std::size_t>(stream.gcount()));
  text.erase(text.find_last_not_of("\r\n") + 1);
  if (trim(text).empty()) {
    throw ConfigError(subject + "is empty");
  }
  text.shrink_to_fit();
  return text;
}

std::vector<std::string> read_tokens(const TokenSource& source, std::string_view text_setting,
                                     std::string_view file_setting) {
  const bool is_in_file = source.text.empty() && !source.file.empty();
  const std::string name{is_in_file ? file_setting : text_setting};
  const std::string text = is_in_file ? read_secret_file(source.file, name) : source.text;
  std::vector<std::string> tokens;
  int line = 1;
  for (std::string_view rest = text; !rest.empty(); ++line) {
    const std::string_view token = trim(take_until(rest, '\n'));
    if (token.empty()) {
      continue;
    }
    if (!is_sound_token(token)) {
      throw ConfigError(absl::StrCat(
          name, ", line ", line, ": a token is ", kMinTokenLength, " to ", kMaxTokenLength,
          " ASCII characters with no space; `openssl rand -hex 32` makes one"));
    }
    tokens.emplace_back(token);
  }
  return tokens;
}

kafka::Settings with_secrets(const Config& config) {
  kafka::Settings settings = config.kafka;
  for (const auto& [name, file] : config.kafka_property_files) {
    if (!settings.properties.contains(name)) {
      settings.properties[name] = read_secret_file(file, "kafka.property_files." + name);
    }
  }
  return settings;
}

}  // namespace fleetpulse
