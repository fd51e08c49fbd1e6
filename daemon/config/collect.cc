#include "daemon/config/collect.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "connectors/collectors/endpoint.h"
#include "connectors/kafka/support.h"
#include "daemon/config/section.h"

namespace fleetpulse::config {
namespace {

using collectors::Settings;

/// Each collector has a thread, and each namespace a few more.
constexpr std::size_t kMaxCollectors = 64;
constexpr std::size_t kMaxNamespaces = 32;
constexpr std::size_t kMaxCollectorNameBytes = 64;

bool has_only_letters_digits_and_dashes(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char letter) {
    return absl::ascii_isalnum(letter) || letter == '-';
  });
}

bool is_printable_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return absl::ascii_isprint(letter); });
}

void read_endpoint(Section& section, Settings& settings) {
  settings.url = section.text("url").value_or(settings.url);
  settings.token_file = section.path("token_file").value_or(settings.token_file);
  settings.user = section.text("user").value_or(settings.user);
  settings.password_file = section.path("password_file").value_or(settings.password_file);
  settings.ca_file = section.path("ca_file").value_or(settings.ca_file);
  if (const auto certificate = section.path("certificate_file")) {
    settings.certificate_file = settings.key_file = *certificate;
  }
  settings.key_file = section.path("key_file").value_or(settings.key_file);
}

void read_headers(Section& section, Settings& settings) {
  for (auto& [name, value] : section.secret_values("headers")) {
    if (!has_only_letters_digits_and_dashes(name) || !is_printable_ascii(value)) {
      section.fail("headers", "has " + quote(name) + ", whose name or value no header may have");
    }
    settings.headers[name] = std::move(value);
  }
}

/// Call it after `reject_unknown_keys`, or a misspelt key would be reported as a missing one.
void check_endpoint(const Section& section, const Settings& settings) {
  const bool has_login = !settings.token_file.empty() || !settings.user.empty() ||
                         !settings.ca_file.empty() || !settings.key_file.empty();
  if (settings.url.empty() && (has_login || settings.type == CollectorType::kPrometheus)) {
    section.fail("", has_login ? "has credentials, which need a url" : "needs a url");
  }
  if (!settings.url.empty() && !collectors::is_source_url(settings.url)) {
    section.fail("url", collectors::kSourceUrlRule);
  }
  if (!settings.url.empty() &&
      !(settings.slurm_conf.empty() && settings.kubeconfig.empty() && settings.context.empty())) {
    section.fail("url", "excludes slurm_conf, kubeconfig and context");
  }
  if (!settings.password_file.empty() && (settings.user.empty() || !settings.token_file.empty())) {
    section.fail("password_file", "needs user, and excludes token_file");
  }
  if (!settings.user.empty() && settings.password_file.empty() &&
      settings.type != CollectorType::kSlurm) {
    section.fail("user", "needs password_file");
  }
  if (!is_printable_ascii(settings.user)) {
    section.fail("user", "may have only printable ASCII");
  }
  if (settings.certificate_file.empty() && !settings.key_file.empty()) {
    section.fail("key_file", "needs certificate_file");
  }
}

void copy_source_keys(Section& section, std::initializer_list<const char*> keys,
                      Settings& settings) {
  for (const char* key : keys) {
    if (const std::vector<std::string> values = section.texts(key); !values.empty()) {
      settings.source.emplace_back(key, absl::StrJoin(values, ","));
    }
  }
}

void read_kubernetes_keys(Section& section, Settings& settings) {
  settings.kubeconfig = section.path("kubeconfig").value_or(settings.kubeconfig);
  settings.context = section.text("context").value_or(settings.context);
  if (std::vector<std::string> namespaces = section.texts("namespaces"); !namespaces.empty()) {
    settings.namespaces = std::move(namespaces);
  }
  if (settings.namespaces.size() > kMaxNamespaces ||
      !std::ranges::all_of(settings.namespaces, has_only_letters_digits_and_dashes)) {
    section.fail("namespaces",
                 fmt::format("takes up to {} names of letters, digits and -", kMaxNamespaces));
  }
}

/// The keys that say what to fetch, and how. One that is absent leaves `settings` as it is.
void read_fetching_keys(Section& section, Settings& settings) {
  section.update("interval_s", {0.1, to_seconds(kHour) / 4}, settings.interval);
  section.update("timeout_s", {0.1, to_seconds(kHour)}, settings.timeout);
  read_endpoint(section, settings);
  if (settings.type == CollectorType::kKubernetes) {
    read_kubernetes_keys(section, settings);
  } else if (const auto days = section.number("backfill_days", {0, 3650})) {
    settings.backfill = from_seconds(*days * to_seconds(kDay));
  }
  if (settings.type == CollectorType::kSlurm) {
    settings.slurm_conf = section.path("slurm_conf").value_or(settings.slurm_conf);
  } else if (settings.type == CollectorType::kPrometheus) {
    settings.selector = section.text("selector").value_or(settings.selector);
    section.update("delay_s", {0, to_seconds(kDay)}, settings.delay);
  }
}

/// The keys that say how to read what was fetched.
void read_source_keys(Section& section, Settings& settings) {
  copy_source_keys(section, {"cluster", "node_names"}, settings);
  if (settings.type == CollectorType::kKubernetes) {
    copy_source_keys(section, {"team_label", "user_label"}, settings);
  } else if (settings.type == CollectorType::kPrometheus) {
    copy_source_keys(section, {"job_field"}, settings);
    section.table("power", [&](Section& power) {
      for (const auto& [key, value] : power.all_values()) {
        settings.source.emplace_back("power." + key, value);
      }
    });
  }
}

Settings read_collector(Section& section) {
  const auto type = section.choice<CollectorType>("type");
  if (!type) {
    section.fail("", fmt::format("needs a type: {}", fmt::join(kNames<CollectorType>, ", ")));
  }
  Settings settings = default_collector(*type);
  settings.name = section.text("name").value_or(settings.name);
  if (!kafka::is_topic_name(settings.name) || settings.name.size() > kMaxCollectorNameBytes) {
    section.fail("name", fmt::format("may have up to {} letters, digits, dots, _ and -",
                                     kMaxCollectorNameBytes));
  }
  read_fetching_keys(section, settings);
  read_headers(section, settings);
  read_source_keys(section, settings);
  section.reject_unknown_keys();
  check_endpoint(section, settings);
  try {
    formats::configure({}, settings.source);
  } catch (const formats::SettingError& error) {
    section.fail(error.key(), std::string{error.complaint()});
  }
  return settings;
}

}  // namespace

Settings default_collector(CollectorType type) {
  Settings settings{.name = std::string{name_of(type)}, .type = type};
  if (type == CollectorType::kKubernetes) {  // Its rounds ask the server next to nothing.
    settings.interval = std::chrono::seconds{10};
  }
  return settings;
}

std::set<std::string> set_fetching_keys(const formats::SettingList& options, Settings& settings) {
  return Section::read_options(options, [&](Section& section) {
    read_fetching_keys(section, settings);
    check_endpoint(section, settings);
  });
}

std::vector<Settings> read_collect_tables(Section& top) {
  std::vector<Settings> all;
  top.listed_tables("collect", [&](Section& section) {
    if (all.size() == kMaxCollectors) {
      section.fail("", fmt::format("has more than {} entries", kMaxCollectors));
    }
    Settings settings = read_collector(section);
    if (std::ranges::count(all, settings.name, &Settings::name) > 0) {
      section.fail("", "has two entries named " + quote(settings.name) + "; give each a name");
    }
    all.push_back(std::move(settings));
  });
  return all;
}

}  // namespace fleetpulse::config
