#include "daemon/config/section.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <ranges>
#include <sstream>
#include <system_error>

#include "base/text.h"
#include "base/time_parser.h"
#include "connectors/formats/input/input.h"
#include "connectors/formats/setting_reader.h"
#include "daemon/config/config.h"

namespace fleetpulse::config {
namespace {

using formats::suggest;

constexpr std::size_t kMaxFileMebibytes = 16;

template <class Printable>
std::string print(const Printable& value) {
  std::ostringstream text;
  text << value;
  return std::move(text).str();
}

std::string read_text(const std::filesystem::path& file) {
  std::ifstream stream = open_or_fail(file, file.string() + ": cannot read the configuration");
  formats::Input input{stream};  // Also reads the UTF-16 that Windows tools write.
  if (input.has(kMaxFileMebibytes << 20)) {
    throw ConfigError(absl::StrCat(file.string(), ": the configuration is over ", kMaxFileMebibytes,
                                   " MiB; is it the right file?"));
  }
  return std::string{input.window()};
}

/// Removes the input that a parse error quotes, since it may be part of a password.
std::string without_excerpts(std::string description) {
  const bool quotes_own_words = description.find("expected") != std::string::npos ||
                                description.find("redefine") != std::string::npos;
  description.resize(
      std::min(description.size(), description.find(quotes_own_words ? ", saw" : "'")));
  return description.erase(description.find_last_not_of(": ") + 1);
}

toml::table parse(const std::filesystem::path& file) {
  const std::string text = read_text(file);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const toml::source_position where = error.source().begin;
    const std::string description = without_excerpts(std::string{error.description()});
    const bool in_value = description.find("redefine") == std::string::npos &&
                          description.find("table") == std::string::npos;
    throw ConfigError(absl::StrCat(
        file.string(), ":", where.line, ":", where.column, ": not valid TOML. ", description,
        in_value ? ". Text goes in straight quotes, and numbers have no unit or comma" : ""));
  }
}

std::string variable_for(std::string dotted_key) {
  for (char& letter : dotted_key) {
    letter = absl::ascii_isalnum(letter) ? absl::ascii_toupper(letter) : '_';
  }
  return "FLEETPULSE_" + dotted_key;
}

auto beginning_with(const Environment& environment, const std::string& prefix) {
  const auto first = environment.lower_bound(prefix);
  return std::ranges::subrange(first, std::find_if(first, environment.end(), [&](const auto& each) {
                                 return !each.first.starts_with(prefix);
                               }));
}

}  // namespace

std::ifstream open_or_fail(const std::filesystem::path& file, const std::string& complaint) {
  std::ifstream stream{file, std::ios::binary};
  if (!stream || std::filesystem::is_directory(file)) {
    const std::error_code error{stream ? EISDIR : errno, std::generic_category()};
    throw ConfigError(complaint + ": " + error.message());
  }
  return stream;
}

struct Section::Document {
  std::filesystem::path file;
  std::set<std::string> used_variables;
  std::string time_zone = "UTC";
  bool is_command_line = false;
};

struct Section::Source {
  Document& document;
  const toml::table& table;
  const Environment& environment;
  mutable std::vector<std::string_view> known_keys;

  const toml::node* find(std::string_view key) const {
    known_keys.push_back(key);
    return table.get(key);
  }

  /// Hands this table to `reader`, and then fails on any key that was not asked for.
  void read(std::string_view name, std::string dotted_name, const Reader& reader) const {
    Section section{*this, std::string{name}, std::move(dotted_name)};
    reader(section);
    section.reject_unknown_keys();
  }

  /// Names the type that was found but not the value, which may be a secret in the wrong place.
  [[noreturn]] void fail_type(const Section& section, std::string_view key,
                              std::string_view wanted) const {
    section.fail(key, "must be " + std::string{wanted} + ", but is of type " +
                          print(table.get(key)->type()));
  }
};

Section::Section(const Source& source, std::string name, std::string dotted_name)
    : source_{source}, name_{std::move(name)}, dotted_name_{std::move(dotted_name)} {}

std::set<std::string> Section::read_file(const std::filesystem::path& file,
                                         const Environment& environment, const Reader& read) {
  const toml::table table = file.empty() ? toml::table{} : parse(file);
  Document document{file};
  Source{document, table, environment}.read("", "", read);
  return document.used_variables;
}

std::set<std::string> Section::read_options(
    std::span<const std::pair<std::string, std::string>> options, const Reader& read) {
  // An option's value is untyped text, just as a variable's is.
  Environment values;
  for (const auto& [key, value] : options) {
    values[variable_for(key)] = value;
  }
  Document document{.is_command_line = true};
  const toml::table no_table;
  const Source source{document, no_table, values};
  source.read("", "", read);
  return {source.known_keys.begin(), source.known_keys.end()};
}

const std::string* Section::variable_value(std::string_view key) const {
  const auto found = source_.environment.find(variable_for(dotted(key)));
  if (found == source_.environment.end()) {
    return nullptr;
  }
  source_.document.used_variables.insert(found->first);
  return &found->second;
}

std::map<std::string, std::string> Section::variables_below(std::string_view key) const {
  const std::string prefix = variable_for(dotted(key)) + '_';
  std::map<std::string, std::string> values;
  for (const auto& [variable, value] : beginning_with(source_.environment, prefix)) {
    std::string name = absl::AsciiStrToLower(variable.substr(prefix.size()));
    std::ranges::replace(name, '_', '.');
    values[name] = value;
    source_.document.used_variables.insert(variable);
  }
  return values;
}

std::optional<std::string> Section::text(std::string_view key) {
  const toml::node* node = source_.find(key);
  const std::string* variable = variable_value(key);
  if (node == nullptr && variable == nullptr) {
    return std::nullopt;
  }
  if (variable == nullptr && !node->is_string()) {
    source_.fail_type(*this, key, "text in quotes");
  }
  const std::string& value = variable != nullptr ? *variable : node->as_string()->get();
  if (trim(value).empty() || value.find('\0') != std::string::npos) {
    fail(key, "is blank or holds a NUL character; leave it out to keep the default");
  }
  return value;
}

std::string Section::secret(std::string_view key) {
  if (source_.table.contains(key)) {
    fail(key, absl::StrCat("is a secret, which does not belong in this file; name a file in ",
                           std::string{key}, "_file, or set ", variable_for(dotted(key))));
  }
  return variable_value(key) != nullptr ? *text(key) : "";
}

std::vector<std::string> Section::texts(std::string_view key) {
  const toml::node* node = source_.find(key);
  std::vector<std::string> values;
  if (const std::string* variable = variable_value(key)) {
    for (std::string_view rest = *variable; !rest.empty();) {
      if (const auto value = trim(take_until(rest, ',')); !value.empty()) {
        values.emplace_back(value);
      }
    }
  } else if (node != nullptr && node->is_array()) {
    for (const toml::node& element : *node->as_array()) {
      if (values.emplace_back(element.value_or("")).empty()) {
        fail(key, "must hold only text in quotes, none of it empty");
      }
    }
  } else if (node != nullptr && node->value<std::string_view>() != "") {
    values.push_back(*text(key));
  }
  return values;
}

std::optional<bool> Section::flag(std::string_view key) {
  const toml::node* node = source_.find(key);
  if (const std::string* variable = variable_value(key)) {
    bool value = false;
    if (!absl::SimpleAtob(*variable, &value)) {
      fail(key, "must be true or false");
    }
    return value;
  }
  if (node != nullptr && !node->is_boolean()) {
    source_.fail_type(*this, key, "true or false, without quotes");
  }
  return node != nullptr ? node->value<bool>() : std::nullopt;
}

std::optional<double> Section::number(std::string_view key, Bounds bounds) {
  const toml::node* node = source_.find(key);
  double value = 0;
  if (const std::string* variable = variable_value(key)) {
    if (!absl::SimpleAtod(*variable, &value)) {
      fail(key, "must be a number, without a unit");
    }
  } else if (node == nullptr) {
    return std::nullopt;
  } else if (node->is_number()) {
    value = node->is_integer() ? static_cast<double>(node->as_integer()->get())
                               : node->as_floating_point()->get();
  } else {
    source_.fail_type(*this, key, "a number, without quotes or a unit");
  }
  if (std::isnan(value) || value < bounds.least || value > bounds.greatest) {
    fail(key, fmt::format("is {:.15g}, but must be from {:.15g} to {:.15g}", value, bounds.least,
                          bounds.greatest));
  }
  return value;
}

std::optional<std::int64_t> Section::whole_number(std::string_view key, Bounds bounds) {
  const auto value = number(key, bounds);
  if (value && *value != std::floor(*value)) {
    fail(key, fmt::format("is {:.15g}, but must be a whole number", *value));
  }
  return value ? std::optional{static_cast<std::int64_t>(*value)} : std::nullopt;
}

void Section::update(std::string_view key, Bounds bounds, double& into) {
  into = number(key, bounds).value_or(into);
}

void Section::update(std::string_view key, Bounds seconds, Duration& into) {
  if (const auto value = number(key, seconds)) {
    into = from_seconds(*value);
  }
}

void Section::read_times_in(const std::string& time_zone) {
  source_.document.time_zone = time_zone;
}

std::optional<Time> Section::time(std::string_view key) {
  const toml::node* node = source_.find(key);
  if (node == nullptr) {
    return std::nullopt;
  }
  std::string written = node->value_or("");
  if (node->is_date()) {
    written = print(node->as_date()->get());
  } else if (node->is_date_time()) {
    written = print(node->as_date_time()->get());
  }
  const auto value = parse_time(written, source_.document.time_zone);
  if (!value) {
    fail(key, "must be a date such as 2026-03-01");
  }
  return value;
}

std::optional<std::filesystem::path> Section::path(std::string_view key) {
  const auto value = text(key);
  if (value && value->starts_with("~/")) {
    fail(key, "begins with ~, which only a shell expands; write the whole path");
  }
  const auto folder = variable_value(key) != nullptr ? "" : source_.document.file.parent_path();
  return value ? std::optional{folder / *value} : std::nullopt;
}

std::map<std::string, std::string> Section::secret_values(std::string_view key) {
  std::map<std::string, std::string> values = variables_below(key);
  values.merge(written_values(key));
  return values;
}

std::map<std::string, std::filesystem::path> Section::paths(std::string_view key) {
  const std::map<std::string, std::string> variables = variables_below(key);
  std::map<std::string, std::filesystem::path> paths{variables.begin(), variables.end()};
  for (const auto& [name, path] : written_values(key)) {
    paths.try_emplace(name, source_.document.file.parent_path() / path);
  }
  return paths;
}

std::map<std::string, std::string> Section::written_values(std::string_view key) {
  std::map<std::string, std::string> values;
  table(key, [&](Section& section) { section.flatten("", /*join_lists=*/false, values); });
  return values;
}

std::vector<std::pair<std::string, std::string>> Section::all_values() {
  std::map<std::string, std::string> values;
  flatten("", /*join_lists=*/true, values);
  return {values.begin(), values.end()};
}

// TOML reads `security.protocol = ...` without quotes as a table inside a table.
void Section::flatten(const std::string& prefix, bool join_lists,
                      std::map<std::string, std::string>& values) {
  for (const auto& [key, node] : source_.table) {
    const std::string name = prefix + std::string{key.str()};
    std::string value = source_.find(key.str())->value_or("");
    if (node.is_table()) {
      table(key.str(), [&](Section& inner) { inner.flatten(name + ".", join_lists, values); });
      continue;
    }
    if (node.is_array() && join_lists) {
      value = absl::StrJoin(texts(key.str()), ",");
    } else if (node.is_boolean()) {
      value = node.as_boolean()->get() ? "true" : "false";
    } else if (node.is_number()) {
      value = node.is_integer() ? std::to_string(node.as_integer()->get())
                                : fmt::format("{:.15g}", node.as_floating_point()->get());
    } else if (!node.is_string()) {
      source_.fail_type(*this, key.str(), "text, a number or a boolean");
    }
    if (!values.emplace(name, value).second) {
      fail(key.str(), "is set twice");
    }
  }
}

std::optional<std::string> Section::choice(std::string_view key,
                                           std::span<const std::string_view> names) {
  auto value = text(key);
  if (value) {
    absl::AsciiStrToLower(&*value);
    if (std::ranges::find(names, *value) == names.end()) {
      fail(key, "cannot be " + quote(*value) + "; " + suggest(*value, names));
    }
  }
  return value;
}

void Section::table(std::string_view key, const Reader& read) {
  if (const toml::node* node = source_.find(key)) {
    if (!node->is_table()) {
      source_.fail_type(*this, key, "a table");
    }
    Source{source_.document, *node->as_table(), source_.environment}.read(key, dotted(key), read);
  } else if (!beginning_with(source_.environment, variable_for(dotted(key)) + '_').empty()) {
    Source{source_.document, toml::table{}, source_.environment}.read(key, dotted(key), read);
  }
}

void Section::named_tables(std::string_view key, const Reader& read) {
  table(key, [&](Section& parent) {
    for (const auto& entry : parent.source_.table) {
      const std::string_view name = entry.first.str();
      if (name.empty() || name.find('\0') != std::string_view::npos) {
        parent.fail("", "has an entry whose name is empty or holds a NUL character");
      }
      parent.table(name, read);
    }
  });
}

void Section::listed_tables(std::string_view key, const Reader& read) {
  const toml::node* node = source_.find(key);
  if (node == nullptr || (node->is_array() && node->as_array()->empty())) {
    return;
  }
  if (!node->is_array_of_tables()) {
    source_.fail_type(*this, key, "a list of tables, each headed [[" + dotted(key) + "]]");
  }
  for (const toml::node& element : *node->as_array()) {
    Source{source_.document, *element.as_table(), Environment{}}.read(key, dotted(key), read);
  }
}

void Section::reject_unknown_keys() const {
  std::vector<std::string_view>& known = source_.known_keys;
  std::ranges::sort(known);
  known.erase(std::ranges::unique(known).begin(), known.end());
  for (const auto& [key, node] : source_.table) {
    if (!std::ranges::binary_search(known, key.str())) {
      const std::string_view hint =
          node.is_table() && !dotted_name_.empty() ? " (a name with a dot in it needs quotes)" : "";
      fail(key.str(), "is not a known key" + std::string{hint} + "; " + suggest(key.str(), known));
    }
  }
}

void Section::fail(std::string_view key, const std::string& complaint) const {
  if (source_.document.is_command_line) {
    throw ConfigError(fmt::format("--set: {} {}", key.empty() ? "the collector" : key, complaint));
  }
  if (const std::string variable = variable_for(dotted(key));
      source_.document.used_variables.contains(variable)) {
    throw ConfigError(absl::StrCat(variable, " ", complaint));
  }
  const auto entry = source_.table.find(key);
  const toml::node* nested = key.empty() ? nullptr : source_.table.at_path(key).node();
  const toml::source_region& around = nested != nullptr ? nested->source() : source_.table.source();
  const toml::source_region& where = entry == source_.table.end() ? around : entry->first.source();
  throw ConfigError(absl::StrCat(source_.document.file.string(), ":", where.begin.line, ": ",
                                 dotted(key), " ", complaint));
}

std::string Section::dotted(std::string_view key) const {
  return dotted_name_ + (dotted_name_.empty() || key.empty() ? "" : ".") + std::string{key};
}

}  // namespace fleetpulse::config
