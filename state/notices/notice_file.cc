#include "state/notices/notice_file.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <memory>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>

#include "base/log.h"

namespace fleetpulse::state {
namespace {

using Saved = nlohmann::json;

constexpr std::size_t kLeastBytesToCompact = 1 << 20;

// Each `visit_saved` names a type's fields once, for writing and for reading.

void visit_saved(notices::AffectedJob& job, const auto& visit) {
  visit("job", job.job);
  visit("user", job.user);
  visit("team", job.team);
}

void visit_saved(notices::Routing& routing, const auto& visit) {
  visit("kind", routing.kind);
  visit("severity", routing.severity);
  visit("job", routing.job);
  visit("user", routing.user);
  visit("team", routing.team);
}

void visit_saved(notices::Coverage& coverage, const auto& visit) {
  visit("history_until", coverage.history_until);
  visit("watched_until", coverage.watched_until);
}

void visit_saved(notices::Entry& entry, const auto& visit) {
  notices::Notice& notice = entry.notice;
  visit("id", notice.id);
  visit("kind", notice.kind);
  visit("severity", notice.severity);
  visit("state", notice.state);
  visit("time", notice.time);
  visit("resolved_at", notice.resolved_at);
  visit("cluster", notice.cluster);
  visit("job", notice.job);
  visit("user", notice.user);
  visit("team", notice.team);
  visit("node", notice.node);
  visit("rack", notice.rack);
  visit("board", notice.board);
  visit("is_shared_failure", notice.is_shared_failure);
  visit("cause", notice.cause);
  visit("xid", notice.xid);
  visit("gpus", notice.gpus);
  visit("gpu_hours", notice.gpu_hours);
  visit("money", notice.money);
  visit("job_count", notice.job_count);
  visit("jobs", notice.jobs);
  visit("incident", notice.incident);
  visit("merged_into", notice.merged_into);
  visit("summary", notice.summary);
  visit("check", entry.check);
  visit("signs", entry.signs);
  visit("sequence", entry.sequence);
  visit("opened_sequence", entry.opened_sequence);
  visit("opened_at", entry.opened_at);
  visit("routings", entry.routings);
}

template <class Value>
Saved to_saved(const Value& value) {
  if constexpr (std::is_arithmetic_v<Value> || std::same_as<Value, std::string>) {
    return value;
  } else if constexpr (std::is_enum_v<Value>) {
    return name_of(value);
  } else if constexpr (std::same_as<Value, Time>) {
    return value.time_since_epoch().count();
  } else if constexpr (requires { value.has_value(); }) {
    return value ? to_saved(*value) : Saved();
  } else if constexpr (std::ranges::range<Value>) {
    Saved items = Saved::array();
    for (const auto& item : value) {
      items.push_back(to_saved(item));
    }
    return items;
  } else {
    Saved fields;
    Value copy = value;  // `visit_saved` also serves reading, so it takes no constant.
    visit_saved(copy, [&](const char* key, const auto& field) { fields[key] = to_saved(field); });
    return fields;
  }
}

/// Throws std::exception if `saved` is not a `Value`.
template <class Value>
void from_saved(const Saved& saved, Value& value) {
  if (saved.is_null()) {
    return;
  }
  if constexpr (std::is_arithmetic_v<Value> || std::same_as<Value, std::string>) {
    saved.get_to(value);
  } else if constexpr (std::is_enum_v<Value>) {
    value = from_name<Value>(saved.get<std::string>()).value();
  } else if constexpr (std::same_as<Value, Time>) {
    value = Time{Duration{saved.get<Duration::rep>()}};
  } else if constexpr (requires { value.has_value(); }) {
    from_saved(saved, value.emplace());
  } else if constexpr (std::ranges::range<Value>) {
    for (const Saved& item : saved) {
      from_saved(item, value.emplace_back());
    }
  } else {
    visit_saved(
        value, [&](const char* key, auto& field) { from_saved(saved.value(key, Saved()), field); });
  }
}

void read_line(const Saved& line, SavedNotices& into) {
  if (!line.contains("log_id")) {
    notices::Entry entry;
    from_saved(line, entry);
    if (entry.routings.empty()) {
      throw std::runtime_error("it is no notice");
    }
    into.entries.push_back(std::make_shared<const notices::Entry>(std::move(entry)));
    return;
  }
  std::map<std::string, notices::Coverage> coverage;
  for (const auto& cluster : line.at("coverage").items()) {
    from_saved(cluster.value(), coverage[cluster.key()]);
  }
  into.delivered = line.at("delivered").get<decltype(into.delivered)>();
  into.log_id = line.at("log_id").get<std::string>();
  into.coverage = std::move(coverage);
}

/// Coverage comes last, so that a torn write never claims to have watched what it did not save.
std::string lines_of(const SavedNotices& saved) {
  std::string lines;
  const auto add = [&](const Saved& line) {
    lines += line.dump(-1, ' ', false, Saved::error_handler_t::replace) + '\n';
  };
  for (const auto& entry : saved.entries) {
    add(to_saved(*entry));
  }
  Saved coverage = Saved::object();
  for (const auto& [cluster, covered] : saved.coverage) {
    coverage[cluster] = to_saved(covered);
  }
  add({{"log_id", saved.log_id}, {"coverage", coverage}, {"delivered", saved.delivered}});
  return lines;
}

void write_synced(const std::filesystem::path& path, const char* mode, std::string_view bytes) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file{std::fopen(path.c_str(), mode)};
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fflush(file.get()) != 0 || ::fsync(fileno(file.get())) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  }
}

}  // namespace

SavedNotices NoticeFile::load() const {
  SavedNotices saved;
  std::ifstream file{path_, std::ios::binary};
  if (!file && std::filesystem::exists(path_)) {
    throw std::system_error(errno, std::generic_category(), "cannot read " + path_.string());
  }
  int spoilt = 0;
  for (std::string line; std::getline(file, line);) {
    try {
      read_line(Saved::parse(line), saved);
    } catch (const std::exception&) {
      ++spoilt;
    }
  }
  if (spoilt > 0) {
    log(LogLevel::kWarning,
        path_.string() + " has lines that cannot be read: " + std::to_string(spoilt));
  }
  return saved;
}

bool NoticeFile::needs_replacing() const {
  return whole_bytes_ == 0 || appended_bytes_ > std::max(whole_bytes_, kLeastBytesToCompact);
}

void NoticeFile::replace(const SavedNotices& whole) {
  whole_bytes_ = appended_bytes_ = 0;
  const std::string lines = lines_of(whole);
  const std::filesystem::path draft = path_.string() + ".tmp";
  write_synced(draft, "wbe", lines);
  std::filesystem::rename(draft, path_);
  whole_bytes_ = lines.size();
}

void NoticeFile::append(const SavedNotices& change) {
  const std::size_t sound_bytes = std::exchange(whole_bytes_, 0);
  const std::string lines = lines_of(change);
  write_synced(path_, "abe", lines);
  whole_bytes_ = sound_bytes;
  appended_bytes_ += lines.size();
}

}  // namespace fleetpulse::state
