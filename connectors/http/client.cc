#include "connectors/http/client.h"

#include <curl/curl.h>
#include <fmt/core.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <exception>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace fleetpulse::http {
namespace {

constexpr Duration kConnectTimeout = std::chrono::seconds{10};

using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

HeaderList header_list(Fields headers, const std::string& token) {
  if (!token.empty()) {
    headers.emplace("Authorization", "Bearer " + token);
  }
  // An empty value keeps libcurl from adding the header by itself.
  headers.insert({{"Accept", ""}, {"Content-Type", ""}, {"Expect", ""}});
  curl_slist* list = nullptr;
  for (const auto& [name, value] : headers) {
    list = curl_slist_append(list, fmt::format("{}: {}", name, value).c_str());
  }
  return {list, curl_slist_free_all};
}

}  // namespace

class Client::Impl {
 public:
  Impl(BaseUrl url, Credentials credentials, Duration timeout, std::size_t max_response_bytes)
      : url_(std::move(url)),
        credentials_(std::move(credentials)),
        timeout_(timeout),
        max_response_bytes_(max_response_bytes) {
    set_origin();
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_PROXY, "");  // Overrides http_proxy and the like.
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_XFERINFOFUNCTION, &on_progress);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_CONNECTTIMEOUT_MS, long{std::min(timeout, kConnectTimeout).count()});
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_WRITEFUNCTION, &on_body);
    set(CURLOPT_WRITEDATA, this);
    if (url_.has_tls) {
      // libcurl would trust its built-in folder of certificates as well as `ca_file`.
      set(CURLOPT_CAPATH, nullptr);
      set(CURLOPT_CAINFO, credentials_.ca_file.empty() ? nullptr : credentials_.ca_file.c_str());
      set_pem(CURLOPT_CAINFO_BLOB, credentials_.ca_pem);
      set_pem(CURLOPT_SSLCERT_BLOB, credentials_.certificate_pem);
      set_pem(CURLOPT_SSLKEY_BLOB, credentials_.key_pem);
      set(CURLOPT_SSL_CTX_FUNCTION, &on_tls_context);
      set(CURLOPT_SSL_CTX_DATA, this);
    }
  }

  void abandon_on(std::stop_token stop) { stop_ = std::move(stop); }

  void describe_server(std::string noun, std::string ca_setting) {
    noun_ = std::move(noun);
    ca_setting_ = std::move(ca_setting);
  }

  Response send(const Request& request, const BodyReader& read) {
    const HeaderList headers = header_list(request.headers, credentials_.token);
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_REQUEST_TARGET, (url_.path_prefix + request.target).c_str());
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    if (request.method == "GET" && request.body.empty()) {
      set(CURLOPT_HTTPGET, 1L);
    } else {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      set(CURLOPT_POSTFIELDS, request.body.data());
    }
    body_.clear();
    read_ = read;
    // libcurl's own timeout would count the time that `read` takes, as behind a slow pipe.
    set(CURLOPT_TIMEOUT_MS, read ? 0L : long{timeout_.count()});
    deadline_ = read ? Clock::now() + timeout_ : Clock::time_point::max();
    const CURLcode code = curl_easy_perform(curl_.get());
    if (read_failure_) {
      std::rethrow_exception(std::exchange(read_failure_, nullptr));
    }
    if (code != CURLE_OK) {
      throw std::runtime_error(describe_failure(code));
    }
    const char* const content_type = get<const char*>(CURLINFO_CONTENT_TYPE);
    return {.status = static_cast<int>(get<long>(CURLINFO_RESPONSE_CODE)),
            .content_type = content_type == nullptr ? "" : content_type,
            .body = std::exchange(body_, {})};
  }

 private:
  using Clock = std::chrono::steady_clock;

  template <class Value>
  void set(CURLoption option, Value value) {
    if (const CURLcode code = curl_easy_setopt(curl_.get(), option, value); code != CURLE_OK) {
      throw std::runtime_error(fmt::format("libcurl refuses its option {}: {}",
                                           static_cast<int>(option), curl_easy_strerror(code)));
    }
  }

  template <class Value>
  Value get(CURLINFO info) const {
    Value value{};
    curl_easy_getinfo(curl_.get(), info, &value);
    return value;
  }

  void set_pem(CURLoption option, std::string pem) {
    if (!pem.empty()) {
      curl_blob blob{.data = pem.data(), .len = pem.size(), .flags = CURL_BLOB_COPY};
      set(option, &blob);
    }
  }

  /// Sets the URL part by part, so that a `#` or `?` in the host is refused, and cannot end it.
  void set_origin() {
    const std::string authority = url_.address.to_string();
    const std::size_t colon = authority.rfind(':');
    const auto set_part = [&](CURLUPart part, const std::string& text) {
      if (const CURLUcode code = curl_url_set(origin_.get(), part, text.c_str(), 0)) {
        throw std::runtime_error(no_answer(curl_url_strerror(code)));
      }
    };
    set_part(CURLUPART_SCHEME, url_.has_tls ? "https" : "http");
    set_part(CURLUPART_HOST, authority.substr(0, colon));
    set_part(CURLUPART_PORT, authority.substr(colon + 1));
    set(CURLOPT_CURLU, origin_.get());
  }

  static std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
    auto& client = *static_cast<Impl*>(self);
    if (client.read_ && client.get<long>(CURLINFO_RESPONSE_CODE) / 100 == 2) {
      try {
        const Clock::time_point began = Clock::now();
        client.read_({bytes, size});
        client.deadline_ += Clock::now() - began;
        return size;
      } catch (...) {  // An exception must not unwind through libcurl.
        client.read_failure_ = std::current_exception();
        return CURL_WRITEFUNC_ERROR;
      }
    }
    if (client.body_.size() + size > client.max_response_bytes_) {
      return CURL_WRITEFUNC_ERROR;
    }
    client.body_.append(bytes, size);
    return size;
  }

  static int on_progress(void* self, curl_off_t /*to_receive*/, curl_off_t /*received*/,
                         curl_off_t /*to_send*/, curl_off_t /*sent*/) {
    const auto& client = *static_cast<const Impl*>(self);
    return client.stop_.stop_requested() || Clock::now() > client.deadline_ ? 1 : 0;
  }

  /// Leaves to OpenSSL what libcurl's own options would loosen. OpenSSL keeps a site's minimum
  /// version above 1.2, reads SSL_CERT_FILE, and matches an IP address only with a certificate's IP
  /// entries.
  static CURLcode on_tls_context(CURL* /*curl*/, void* ssl_context, void* self) {
    const auto& client = *static_cast<const Impl*>(self);
    auto* const context = static_cast<SSL_CTX*>(ssl_context);
    if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION) {
      SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    }
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    if (client.credentials_.ca_file.empty() && client.credentials_.ca_pem.empty()) {
      SSL_CTX_set_default_verify_paths(context);
    }
    X509_VERIFY_PARAM* const checks = SSL_CTX_get0_param(context);
    const std::string& host = client.url_.address.host;
    const int is_set = is_ip_address(host) ? X509_VERIFY_PARAM_set1_ip_asc(checks, host.c_str())
                                           : X509_VERIFY_PARAM_set1_host(checks, host.c_str(), 0);
    return is_set == 1 ? CURLE_OK : CURLE_BAD_FUNCTION_ARGUMENT;
  }

  std::string no_answer(std::string_view cause) const {
    return fmt::format("no answer from {} at {}: {}", noun_, url_.to_string(), cause);
  }

  std::string describe_failure(CURLcode code) const {
    const char* const detail = error_.front() == '\0' ? curl_easy_strerror(code) : error_.data();
    const auto verdict = get<long>(CURLINFO_SSL_VERIFYRESULT);
    const auto os_error = static_cast<int>(get<long>(CURLINFO_OS_ERRNO));
    switch (code) {
      case CURLE_COULDNT_CONNECT:
        return no_answer(os_error == 0 ? detail : std::generic_category().message(os_error));
      case CURLE_SSL_CACERT_BADFILE:
        return "cannot read certificates from " + credentials_.ca_file.string();
      case CURLE_SSL_CONNECT_ERROR:
        return fmt::format("no TLS from {}: {}; does it serve plain http://?", url_.to_string(),
                           detail);
      case CURLE_PEER_FAILED_VERIFICATION:
        return fmt::format(
            "the certificate of {} is not trusted: {} ({} names the authorities to trust)",
            url_.to_string(),
            verdict > X509_V_ERR_UNSPECIFIED ? X509_verify_cert_error_string(verdict) : detail,
            ca_setting_);
      case CURLE_WRITE_ERROR:
        return fmt::format("the answer from {} is over {} bytes", url_.to_string(),
                           max_response_bytes_);
      default:
        return no_answer(Clock::now() > deadline_ ? "the operation timed out" : detail);
    }
  }

  const BaseUrl url_;
  const Credentials credentials_;
  const Duration timeout_;
  const std::size_t max_response_bytes_;
  std::string noun_ = "a daemon";
  std::string ca_setting_ = "FLEETPULSE_CA_FILE";
  std::stop_token stop_;
  BodyReader read_;
  Clock::time_point deadline_;
  std::exception_ptr read_failure_;
  std::string body_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> origin_{curl_url(), curl_url_cleanup};
  // Last, since the handle points to the members above.
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
};

Client::Client(BaseUrl url, const Credentials& credentials, Duration timeout,
               std::size_t max_response_bytes)
    : impl_(std::make_unique<Impl>(std::move(url), credentials, timeout, max_response_bytes)) {}

Client::~Client() = default;

Response Client::send(const Request& request, const BodyReader& read) {
  return impl_->send(request, read);
}

void Client::abandon_on(std::stop_token stop) {
  impl_->abandon_on(std::move(stop));
}

void Client::describe_server(std::string noun, std::string ca_setting) {
  impl_->describe_server(std::move(noun), std::move(ca_setting));
}

}  // namespace fleetpulse::http
