#include "daemon/config/secrets.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <fstream>

#include "base/text.h"
#include "daemon/config/section.h"

namespace fleetpulse {
namespace {

constexpr std::streamsize kMaxSecretBytes = 1 << 20;
constexpr std::size_t kMinTokenLength = 16;
constexpr std::size_t kMaxTokenLength = 8192;

bool is_valid_token(std::string_view token) {
  return token.size() >= kMinTokenLength && token.size() <= kMaxTokenLength &&
         std::ranges::all_of(token, [](char letter) { return absl::ascii_isgraph(letter); });
}

}  // namespace

std::string read_secret_file(const std::filesystem::path& file, std::string_view setting) {
  // Errors leave out the path, since the likeliest mistake is to give the secret in its place.
  const std::string subject = "the file that " + std::string{setting} + " names ";
  std::ifstream stream = config::open_or_fail(file, subject + "cannot be read");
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
    if (!is_valid_token(token)) {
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
