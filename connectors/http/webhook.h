#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "connectors/http/client.h"

namespace fleetpulse::http {

/// The server understood the request and will not take it, so sending it again is unlikely to help.
class Refused : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Posts JSON to an address that is a secret: no error shows any part of it, or of an answer.
class Webhook {
 public:
  /// Throws std::invalid_argument unless `url` is an http or https URL.
  Webhook(std::string_view url, const Credentials& credentials, Duration timeout);

  /// Throws Refused or std::runtime_error unless the status is 2xx.
  void post(std::string body, Fields headers = {});

 private:
  std::unique_ptr<Client> client_;
  std::string target_;
};

/// Signs messages as the Standard Webhooks specification has it.
class WebhookSigner {
 public:
  /// `secret` is the key itself, or `whsec_` and the key in base64. Throws std::invalid_argument.
  explicit WebhookSigner(std::string secret);

  Fields headers(const std::string& message_id, Time now, std::string_view body) const;

 private:
  std::string key_;
};

}  // namespace fleetpulse::http
