#include "connectors/http/webhook.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/http/problem.h"

namespace fleetpulse::http {
namespace {

constexpr std::size_t kMaxHookAnswerBytes = 1 << 20;
constexpr std::size_t kLeastKeyBytes = 16;
constexpr int kUnprocessable = 422;

/// The client's errors name the host, so only their kind is passed on.
const char* kind_of_failure(std::string_view error) {
  constexpr auto kKinds = std::to_array<std::pair<std::string_view, const char*>>(
      {{"cannot read certificates", "its ca_file cannot be read"},
       {"is not trusted", "its certificate is not trusted"},
       {"no TLS", "it does not speak TLS"},
       {"refused", "it refused the connection"},
       {"resolve", "its host is not known"},
       {"timed out", "it did not answer in time"}});
  for (const auto& [sign, kind] : kKinds) {
    if (error.find(sign) != std::string_view::npos) {
      return kind;
    }
  }
  return "it gave no usable answer";
}

}  // namespace

Webhook::Webhook(std::string_view url, const Credentials& credentials, Duration timeout) {
  constexpr const char* kComplaint = "is not an http:// or https:// URL without a user or password";
  if (!(url.starts_with("http://") || url.starts_with("https://")) ||
      !std::ranges::all_of(url, [](char letter) { return absl::ascii_isgraph(letter); })) {
    throw std::invalid_argument(kComplaint);
  }
  url = url.substr(0, url.find('#'));
  const std::size_t origin_size = std::min(url.find_first_of("/?", url.find("//") + 2), url.size());
  const std::string_view rest = url.substr(origin_size);
  target_ = fmt::format("{}{}", rest.starts_with('/') ? "" : "/", rest);
  try {
    client_ = std::make_unique<Client>(BaseUrl::parse(url.substr(0, origin_size)), credentials,
                                       timeout, kMaxHookAnswerBytes);
  } catch (const std::exception&) {
    throw std::invalid_argument(kComplaint);
  }
}

void Webhook::post(std::string body, Fields headers) {
  headers.emplace("Content-Type", kJson);
  int status = 0;
  try {
    status = client_->send({"POST", target_, std::move(headers), std::move(body)}).status;
  } catch (const std::exception& error) {
    throw std::runtime_error(kind_of_failure(error.what()));
  }
  const std::string complaint = fmt::format("it answered with status {}", status);
  if (status == kBadRequest || status == kContentTooLarge || status == kUnprocessable) {
    throw Refused(complaint);
  }
  if (status / 100 != 2) {
    throw std::runtime_error(complaint);
  }
}

WebhookSigner::WebhookSigner(std::string secret) : key_(std::move(secret)) {
  constexpr std::string_view kEncoded = "whsec_";
  if (key_.starts_with(kEncoded) && !absl::Base64Unescape(key_.substr(kEncoded.size()), &key_)) {
    throw std::invalid_argument("begins with whsec_, but does not go on in base64");
  }
  if (key_.size() < kLeastKeyBytes) {
    throw std::invalid_argument(fmt::format(
        "holds a key of under {} bytes; `openssl rand -hex 32` makes one", kLeastKeyBytes));
  }
}

Fields WebhookSigner::headers(const std::string& message_id, Time now,
                              std::string_view body) const {
  const std::string seconds = std::to_string(now.time_since_epoch() / std::chrono::seconds{1});
  const std::string content = fmt::format("{}.{}.{}", message_id, seconds, body);
  std::string digest(EVP_MAX_MD_SIZE, '\0');
  unsigned int size = 0;
  if (HMAC(EVP_sha256(), key_.data(), static_cast<int>(key_.size()),
           reinterpret_cast<const unsigned char*>(content.data()), content.size(),
           reinterpret_cast<unsigned char*>(digest.data()), &size) == nullptr) {
    throw std::runtime_error("OpenSSL cannot sign the message");
  }
  digest.resize(size);
  return {{"webhook-id", message_id},
          {"webhook-timestamp", seconds},
          {"webhook-signature", "v1," + absl::Base64Escape(digest)}};
}

}  // namespace fleetpulse::http
