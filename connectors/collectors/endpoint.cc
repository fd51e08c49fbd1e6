#include "connectors/collectors/endpoint.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>
#include <vector>

#include "base/text.h"

namespace fleetpulse::collectors {
namespace {

constexpr std::streamsize kMaxCredentialBytes = 1 << 20;
constexpr std::size_t kMaxAnswerBytes = std::size_t{256} << 20;
constexpr std::size_t kMaxComplaintBytes = 300;
/// A header's value may be an API key. A shorter one is taken for a name.
constexpr std::size_t kLeastSecretHeaderBytes = 16;

/// What the server says is wrong, from where Prometheus, Kubernetes and slurmrestd each put it.
std::string complaint_in(const http::Response& response) {
  const auto body = nlohmann::json::parse(response.body, nullptr, /*allow_exceptions=*/false);
  for (const char* place : {"/error", "/message", "/errors/0/description", "/errors/0/error"}) {
    const nlohmann::json::json_pointer pointer(place);
    if (body.is_object() && body.contains(pointer) && body.at(pointer).is_string()) {
      return body.at(pointer).get<std::string>();
    }
  }
  const std::string_view text = trim(response.body);
  return std::string{text.starts_with('<') ? "" : text.substr(0, text.find('\n'))};
}

std::string describe_refusal(const http::Response& response,
                             const std::vector<std::string>& secrets) {
  if (response.status / 100 == 3) {
    return ", a redirect, which is not followed; set `url` to where it leads";
  }
  std::string complaint = complaint_in(response);
  for (const std::string& secret : secrets) {
    complaint = absl::StrReplaceAll(complaint, {{secret, "(hidden)"}});
  }
  return complaint.empty() ? "" : ": " + to_valid_utf8(complaint, kMaxComplaintBytes);
}

}  // namespace

bool is_source_url(std::string_view url) {
  if (!(url.starts_with("http://") || url.starts_with("https://")) ||
      url.find_first_of("@?#") != std::string_view::npos ||
      !std::ranges::all_of(url, [](char letter) { return absl::ascii_isgraph(letter); })) {
    return false;
  }
  try {
    http::BaseUrl::parse(url);
    return true;
  } catch (const std::invalid_argument&) {
    return false;
  }
}

std::string read_credential(const std::filesystem::path& file, std::string_view setting) {
  // Errors leave out the path, since the likeliest mistake is to give the secret in its place.
  const auto fail = [&](std::string_view complaint) {
    return std::runtime_error(fmt::format("the file that {} names {}", setting, complaint));
  };
  std::ifstream stream(file, std::ios::binary);
  if (!stream) {
    throw fail("cannot be read: " + std::generic_category().message(errno));
  }
  std::string text(kMaxCredentialBytes, '\0');
  if (stream.read(text.data(), kMaxCredentialBytes)) {
    throw fail("is over 1 MiB; is it the right one?");
  }
  const std::string_view trimmed = trim({text.data(), static_cast<std::size_t>(stream.gcount())});
  if (trimmed.empty()) {
    throw fail("is empty");
  }
  return std::string{trimmed};
}

Access access_of(const Settings& settings) {
  Access access{.url = settings.url,
                .credentials = {.ca_file = settings.ca_file},
                .token_file = settings.token_file,
                .user = settings.user,
                .password_file = settings.password_file,
                .headers = settings.headers,
                .timeout = settings.timeout};
  if (!settings.certificate_file.empty()) {
    access.credentials.certificate_pem =
        read_credential(settings.certificate_file, "certificate_file");
    access.credentials.key_pem = read_credential(settings.key_file, "key_file");
  }
  return access;
}

Endpoint::Endpoint(Access access, std::stop_token stop)
    : access_(std::move(access)),
      client_(http::BaseUrl::parse(access_.url), access_.credentials, access_.timeout,
              kMaxAnswerBytes) {
  client_.describe_server("the server", "ca_file");
  client_.abandon_on(std::move(stop));
}

std::string Endpoint::send(http::Request request) {
  return exchange(std::move(request), {});
}

std::string Endpoint::get(std::string_view path, const http::Fields& query) {
  return send({.target = http::with_query(path, query)});
}

void Endpoint::stream(std::string_view path, const http::Fields& query,
                      const http::BodyReader& read) {
  exchange({.target = http::with_query(path, query)}, read);
}

std::string Endpoint::exchange(http::Request request, const http::BodyReader& read) {
  std::vector<std::string> secrets{access_.credentials.token};
  if (!access_.token_file.empty()) {
    std::string token = read_credential(access_.token_file, "token_file");
    if (constexpr std::string_view kPrinted = "SLURM_JWT="; token.starts_with(kPrinted)) {
      token.erase(0, kPrinted.size());  // As `scontrol token` prints it.
    }
    if (!std::ranges::all_of(token, [](char letter) { return absl::ascii_isgraph(letter); })) {
      throw std::runtime_error("the file that token_file names must hold one token and no more");
    }
    const bool is_bearer = access_.token_header.empty();
    request.headers[is_bearer ? "Authorization" : access_.token_header] =
        (is_bearer ? "Bearer " : "") + token;
    secrets.push_back(std::move(token));
  } else if (!access_.password_file.empty()) {
    const std::string password = read_credential(access_.password_file, "password_file");
    const std::string encoded = absl::Base64Escape(access_.user + ':' + password);
    request.headers["Authorization"] = "Basic " + encoded;
    secrets.insert(secrets.end(), {encoded, password});
  }
  for (const auto& [name, value] : access_.headers) {
    request.headers.emplace(name, value);
    secrets.push_back(value.size() < kLeastSecretHeaderBytes ? "" : value);
  }
  request.headers.insert({{"Accept", http::kJson}, {"User-Agent", "fleetpulse"}});

  http::Response response = client_.send(request, read);
  if (response.status / 100 != 2) {
    const std::string_view path =
        std::string_view{request.target}.substr(0, request.target.find('?'));
    throw StatusError(response.status,
                      fmt::format("{} answered {} with status {}{}", access_.url, path,
                                  response.status, describe_refusal(response, secrets)));
  }
  return std::move(response.body);
}

}  // namespace fleetpulse::collectors
