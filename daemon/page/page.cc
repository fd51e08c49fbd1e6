#include "daemon/page/page.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "base/http/problem.h"
#include "daemon/page/assets.h"

namespace fleetpulse::page {
namespace {

constexpr const char* kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

const char* content_type_of(std::string_view path) {
  constexpr std::array kTypes{
      std::pair{".html", "text/html; charset=utf-8"}, std::pair{".css", "text/css; charset=utf-8"},
      std::pair{".js", "text/javascript; charset=utf-8"}, std::pair{".svg", "image/svg+xml"}};
  for (const auto& [extension, type] : kTypes) {
    if (path.ends_with(extension)) {
      return type;
    }
  }
  return http::kPlainText;
}

}  // namespace

http::Response serve(std::string_view path) {
  const Asset* const asset = find_asset(path);
  if (asset == nullptr) {
    throw http::Problem(http::kNotFound, fmt::format("the page has no file '{}'", path), "file");
  }
  return {.content_type = content_type_of(path),
          .body = std::string(asset->text),
          .headers = {{"Content-Security-Policy", kContentSecurityPolicy},
                      {"X-Content-Type-Options", "nosniff"},
                      // An upgrade must not leave a browser with modules of two versions.
                      {"Cache-Control", "no-cache"}}};
}

}  // namespace fleetpulse::page
