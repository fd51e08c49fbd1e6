#include "daemon/http/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <ctime>
#include <string>

namespace fleetpulse::http {
namespace {

using OwnedBio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using OwnedCertificate = std::unique_ptr<X509, decltype(&X509_free)>;
using OwnedKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

/// Throws TlsError with OpenSSL's reason, and clears this thread's queue of OpenSSL errors.
[[noreturn]] void fail(const std::string& what) {
  const char* const reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  throw TlsError(reason == nullptr ? what : what + " (" + reason + ")");
}

OwnedBio reader_of(std::string_view text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

/// Keeps OpenSSL from asking for a passphrase on the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*is_writing*/, void* /*data*/) {
  return -1;
}

OwnedCertificate next_certificate(BIO& reader) {
  return {PEM_read_bio_X509(&reader, nullptr, no_passphrase, nullptr), X509_free};
}

void use_chain(SSL_CTX& context, std::string_view pem) {
  const OwnedBio reader = reader_of(pem);
  const OwnedCertificate own = next_certificate(*reader);
  if (!own || SSL_CTX_use_certificate(&context, own.get()) != 1) {
    fail("the certificate is not a usable one in PEM");
  }
  while (const OwnedCertificate issuer = next_certificate(*reader)) {
    if (SSL_CTX_add1_chain_cert(&context, issuer.get()) != 1) {
      fail("a certificate of the chain cannot be used");
    }
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) !=
      PEM_R_NO_START_LINE) {  // The normal end of the text.
    fail("the chain of certificates is damaged or cut short");
  }
  ERR_clear_error();
}

void use_key(SSL_CTX& context, std::string_view pem) {
  const OwnedKey key{PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, no_passphrase, nullptr),
                     EVP_PKEY_free};
  if (!key) {
    fail("the key is not a private key in PEM without a passphrase");
  }
  if (SSL_CTX_use_PrivateKey(&context, key.get()) != 1 ||
      SSL_CTX_check_private_key(&context) != 1) {
    fail("the key does not belong to the certificate");
  }
}

}  // namespace

TlsContext::TlsContext(std::string_view certificate_chain, std::string_view key)
    : context_(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  if (!context_) {
    fail("OpenSSL cannot be set up");
  }
  ERR_clear_error();
  // The system's OpenSSL configuration may set a higher minimum.
  if (SSL_CTX_get_min_proto_version(handle()) < TLS1_2_VERSION) {
    SSL_CTX_set_min_proto_version(handle(), TLS1_2_VERSION);
  }
  SSL_CTX_set_options(handle(), SSL_OP_NO_RENEGOTIATION);
  use_chain(*context_, certificate_chain);
  use_key(*context_, key);
}

Time TlsContext::expiry() const {
  std::tm utc{};
  ASN1_TIME_to_tm(X509_get0_notAfter(SSL_CTX_get0_certificate(handle())), &utc);
  return Time{std::chrono::seconds{timegm(&utc)}};
}

}  // namespace fleetpulse::http
