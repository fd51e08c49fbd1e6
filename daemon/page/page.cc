#include "daemon/page/page.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "daemon/page/assets.h"
#include "daemon/render/text.h"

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

std::string index_of(const http::Router& router) {
  render::Table table("lll", {});
  for (const http::Route& route : router.routes()) {
    const std::string query = fmt::format("?{}=", fmt::join(route.query, "=&"));
    table.add({route.method, route.path + (route.query.empty() ? "" : query), route.summary});
  }
  return "fleetpulse\n\n" + table.to_string();
}

}  // namespace

void add_routes(http::Router& router) {
  router.add({.method = "GET",
              .path = "/",
              .summary = "Show the status page",
              .handler = [](const http::Call& /*call*/, const http::Responder& respond) {
                respond(serve("index.html"));
              }});
  router.add({.method = "GET",
              .path = "/page/{file}",
              .summary = "Give one of the status page's files",
              .handler = [](const http::Call& call, const http::Responder& respond) {
                respond(serve(call.parameters.text("file").value_or("")));
              }});
  for (const Asset& document : api_documents()) {
    router.add(
        {.method = "GET",
         .path = fmt::format("/{}", document.path),
         .summary = document.path == "openapi.json" ? "Describe this API" : "Describe events",
         .handler = [&document](const http::Call& /*call*/, const http::Responder& respond) {
           respond({.body = std::string(document.text)});
         }});
  }
  router.add({.method = "GET",
              .path = "/routes",
              .summary = "List the other routes",
              .handler = [index = index_of(router)](const http::Call& /*call*/,
                                                    const http::Responder& respond) {
                respond({.content_type = http::kPlainText, .body = index});
              }});
}

}  // namespace fleetpulse::page
