#include "connectors/collectors/kubernetes/login.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <list>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/environment.h"
#include "base/text.h"
#include "connectors/collectors/command.h"
#include "connectors/formats/json/value.h"
#include "connectors/formats/kubernetes/yaml.h"

namespace fleetpulse::collectors {
namespace {

namespace fs = std::filesystem;
using formats::JsonValue;

constexpr const char* kServiceAccountFolder = "/var/run/secrets/kubernetes.io/serviceaccount";

/// A cluster, a user or a context of a kubeconfig.
struct KubeconfigEntry {
  JsonValue fields;
  fs::path folder;  ///< Where its relative paths start.

  fs::path path(std::string_view key) const {
    return fields[key].text().empty() ? fs::path{} : folder / fields[key].text();
  }

  /// From `KEY-data`, or else from the file that `KEY` names. Empty if there is neither.
  std::string pem(const std::string& key) const {
    std::string text;
    if (!absl::Base64Unescape(std::string{fields[key + "-data"].text()}, &text)) {
      throw std::runtime_error(fmt::format("the kubeconfig's {}-data is not base64", key));
    }
    return !text.empty() || path(key).empty()
               ? text
               : read_credential(path(key), "the kubeconfig's " + key);
  }

  /// Refuses what would change whom fleetpulse talks to, or as whom, if it were ignored.
  void refuse(std::initializer_list<std::string_view> keys) const {
    for (const std::string_view key : keys) {
      if (fields[key] && fields[key].boolean() != false) {
        throw std::runtime_error(fmt::format(
            "the kubeconfig's {} is not supported; set `url`, `ca_file` and `token_file`", key));
      }
    }
  }
};

/// One or more files. As for kubectl, the first to define a name wins.
class Kubeconfig {
 public:
  explicit Kubeconfig(const std::vector<fs::path>& paths) {
    for (const fs::path& path : paths) {
      const std::optional<std::string> json =
          formats::yaml_to_json(read_credential(path, "kubeconfig"));
      File& file = files_.emplace_back();
      file.folder = fs::absolute(path).parent_path();
      file.content = file.document.parse(json.value_or("")).value_or(JsonValue{});
      if (!file.content.is_object()) {
        throw std::runtime_error(path.string() + " is not a kubeconfig in YAML or JSON");
      }
    }
  }

  std::string current_context() const {
    for (const File& file : files_) {
      if (std::string name = file.content["current-context"].scalar(); !name.empty()) {
        return name;
      }
    }
    throw std::runtime_error("the kubeconfig has no current-context; set `context`");
  }

  /// `kind` is `context`, `cluster` or `user`.
  KubeconfigEntry find(const std::string& kind, std::string_view name) const {
    for (const File& file : files_) {
      for (const JsonValue entry : file.content[kind + 's'].elements()) {
        if (entry["name"].text() == name) {
          return {entry[kind], file.folder};
        }
      }
    }
    throw std::runtime_error(fmt::format("the kubeconfig has no {} {}", kind, quote(name)));
  }

 private:
  struct File {
    fs::path folder;
    formats::JsonDocument document;
    JsonValue content;
  };

  std::list<File> files_;
};

void run_credential_plugin(const KubeconfigEntry& user, KubernetesLogin& login,
                           const std::stop_token& stop) {
  const JsonValue plugin = user.fields["exec"];
  const fs::path program{plugin["command"].text()};
  Command command{.words = {(program.has_parent_path() ? user.folder / program : program).string()},
                  .environment = inherited_environment(),
                  .timeout = login.access.timeout,
                  .may_print_secrets = true};
  for (const JsonValue argument : plugin["args"].elements()) {
    command.words.push_back(argument.scalar());
  }
  for (const JsonValue variable : plugin["env"].elements()) {
    command.environment[variable["name"].scalar()] = variable["value"].scalar();
  }
  std::string request = R"({"kind":"ExecCredential","spec":{"interactive":false},"apiVersion":)";
  append_quoted(plugin["apiVersion"].text(), request);
  command.environment["KUBERNETES_EXEC_INFO"] = request + '}';

  formats::JsonDocument document;
  const JsonValue status = document.parse(output_of(command, stop)).value_or(JsonValue{})["status"];
  if (!status["token"] && !status["clientKeyData"]) {
    throw std::runtime_error(command.words.front() + " printed no ExecCredential");
  }
  login.access.credentials.token = status["token"].text();
  if (status["clientKeyData"]) {
    login.access.credentials.certificate_pem = status["clientCertificateData"].text();
    login.access.credentials.key_pem = status["clientKeyData"].text();
  }
  login.expiry = status["expirationTimestamp"].time("UTC").value_or(kDistantFuture);
}

KubernetesLogin log_in_by_kubeconfig(const std::vector<fs::path>& paths, const Settings& settings,
                                     const std::stop_token& stop) {
  const Kubeconfig config(paths);
  const JsonValue context =
      config.find("context", settings.context.empty() ? config.current_context() : settings.context)
          .fields;
  const KubeconfigEntry cluster = config.find("cluster", context["cluster"].text());
  const KubeconfigEntry user = context["user"].text().empty()
                                   ? KubeconfigEntry{}
                                   : config.find("user", context["user"].text());
  cluster.refuse({"insecure-skip-tls-verify", "proxy-url"});
  user.refuse({"auth-provider", "password", "as"});
  if (!is_source_url(cluster.fields["server"].text())) {
    throw std::runtime_error(fmt::format("the kubeconfig's server {}", kSourceUrlRule));
  }

  KubernetesLogin login{{.url = cluster.fields["server"].scalar(),
                         .credentials = {.token = user.fields["token"].scalar(),
                                         .ca_pem = cluster.pem("certificate-authority"),
                                         .certificate_pem = user.pem("client-certificate"),
                                         .key_pem = user.pem("client-key")},
                         .token_file = user.path("tokenFile"),
                         .headers = settings.headers,
                         .timeout = settings.timeout}};
  if (user.fields["exec"]) {
    run_credential_plugin(user, login, stop);
  }
  std::string& token = login.access.credentials.token;
  token = login.access.token_file.empty() ? std::string{trim(token)} : "";
  if (!std::ranges::all_of(token, [](char letter) { return absl::ascii_isgraph(letter); })) {
    throw std::runtime_error("the kubeconfig's token has a space or a control character in it");
  }
  return login;
}

/// The files of a list such as KUBECONFIG that exist.
std::vector<fs::path> existing_files(std::string_view list) {
  std::vector<fs::path> paths;
  while (!list.empty()) {
    std::error_code ignored;
    if (fs::path path{take_until(list, ':')}; fs::exists(path, ignored)) {
      paths.push_back(std::move(path));
    }
  }
  return paths;
}

}  // namespace

KubernetesLogin log_in_to_kubernetes(const Settings& settings, const std::stop_token& stop) {
  if (!settings.url.empty()) {
    return {access_of(settings)};
  }
  if (!settings.kubeconfig.empty()) {
    return log_in_by_kubeconfig({settings.kubeconfig}, settings, stop);
  }
  const std::string listed = environment_variable("KUBECONFIG");
  const std::string host = environment_variable("KUBERNETES_SERVICE_HOST");
  if (listed.empty() && settings.context.empty() && !host.empty()) {
    const fs::path folder = kServiceAccountFolder;
    return {{.url = fmt::format("https://{}:{}",
                                host.find(':') == std::string::npos ? host : '[' + host + ']',
                                environment_variable("KUBERNETES_SERVICE_PORT")),
             .credentials = {.ca_file = folder / "ca.crt"},
             .token_file = folder / "token",
             .timeout = settings.timeout}};
  }
  const std::vector<fs::path> paths =
      existing_files(listed.empty() ? environment_variable("HOME") + "/.kube/config" : listed);
  if (paths.empty()) {
    throw std::runtime_error(
        listed.empty() ? "this is no pod, and there is no ~/.kube/config; set KUBECONFIG or `url`"
                       : "KUBECONFIG names no file that exists");
  }
  return log_in_by_kubeconfig(paths, settings, stop);
}

}  // namespace fleetpulse::collectors
