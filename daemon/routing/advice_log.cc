#include "daemon/routing/advice_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/files.h"
#include "base/json/writer.h"
#include "base/log.h"

namespace fleetpulse::routing {
namespace {

void describe_entry(json::Object& out, const GivenAdvice& advice) {
  out.field("time_ms", advice.time.time_since_epoch() / std::chrono::milliseconds{1});
  out.field("mode", advice.mode);
  out.field("job", advice.job);
  out.field("user", advice.user);
  out.field("workload", advice.workload);
  out.field("names", advice.names);
  out.field("reason", advice.reason);
  out.field("alternatives", advice.alternatives, [](json::Object& row, const Alternative& each) {
    row.field("cluster", each.cluster);
    row.field("hardware", each.hardware);
    row.field("cost_per_gpu_hour", each.cost_per_gpu_hour);
    row.field("throughput_per_cost", each.throughput_per_cost);
  });
}

std::optional<GivenAdvice> parse_entry(const std::string& line) {
  const auto amount = [](const nlohmann::json& value) {
    return value.is_null() ? std::nullopt : std::optional{value.get<double>()};
  };
  try {
    const auto entry = nlohmann::json::parse(line);
    const std::optional<Mode> mode = from_name<Mode>(entry.at("mode").get<std::string>());
    GivenAdvice advice{
        .time = Time{std::chrono::milliseconds{entry.at("time_ms").get<std::int64_t>()}},
        .mode = mode.value_or(Mode::kApply),
        .job = entry.at("job"),
        .user = entry.at("user"),
        .workload = entry.at("workload"),
        .names = entry.at("names"),
        .reason = entry.at("reason")};
    for (const nlohmann::json& each : entry.at("alternatives")) {
      advice.alternatives.push_back({each.at("cluster"), each.at("hardware"),
                                     amount(each.at("cost_per_gpu_hour")),
                                     amount(each.at("throughput_per_cost"))});
    }
    const bool is_sound = mode && !advice.alternatives.empty() && advice.time > Time{} &&
                          advice.time < kDistantFuture;
    return is_sound ? std::optional{std::move(advice)} : std::nullopt;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

std::pair<std::string, std::string> job_key_of(const GivenAdvice& advice) {
  return {advice.alternatives.front().cluster, advice.job};
}

void mask_advice(GivenAdvice& advice, const ErasedUsers& users) {
  if (users.mask_user(advice.user)) {
    for (std::string* const text : {&advice.job, &advice.workload, &advice.reason}) {
      users.mask_words(*text);
    }
  }
}

}  // namespace

AdviceLog::AdviceLog(const std::filesystem::path& data_dir)
    : path_(data_dir / "advice.jsonl"), older_path_(data_dir / "advice.1.jsonl") {
  const Lock file_lock{file_mutex_};
  const Lock lock{mutex_};
  load(older_path_);
  lines_ = load(path_);
}

void AdviceLog::add(GivenAdvice advice) {
  const Lock file_lock{file_mutex_};
  mask_advice(advice, erased_);
  write(json::to_line(advice, describe_entry));
  const Lock lock{mutex_};
  remember(std::move(advice));
}

void AdviceLog::mask(ErasedUsers users) {
  const Lock file_lock{file_mutex_};
  erased_ = std::move(users);
  std::string text;
  {
    const Lock lock{mutex_};
    by_job_.clear();
    for (const auto& entry : std::exchange(entries_, {})) {
      GivenAdvice advice = *entry;
      mask_advice(advice, erased_);
      text += json::to_line(advice, describe_entry);
      remember(std::move(advice));
    }
    lines_ = entries_.size();
  }
  // The files are replaced even if no entry changed, since they also hold older and damaged lines.
  file_.close();
  if (!text.empty() || std::filesystem::exists(path_)) {
    replace_file(path_, text);
  }
  std::filesystem::remove(older_path_);
}

AdviceList AdviceLog::within_max_age(Time now) const {
  AdviceList recent;
  const Lock lock{mutex_};
  std::ranges::copy_if(entries_, std::back_inserter(recent),
                       [&](const auto& advice) { return now - advice->time < kMaxAge; });
  return recent;
}

std::shared_ptr<const GivenAdvice> AdviceLog::latest_for(const std::string& cluster,
                                                         const std::string& job) const {
  const Lock lock{mutex_};
  const auto found = by_job_.find({cluster, job});
  return found == by_job_.end() ? nullptr : found->second;
}

/// Returns how many entries the file has.
std::size_t AdviceLog::load(const std::filesystem::path& path) {
  std::size_t sound = 0;
  std::size_t damaged = 0;
  std::ifstream file{path};
  for (std::string line; std::getline(file, line);) {
    if (std::optional<GivenAdvice> advice = parse_entry(line)) {
      remember(*std::move(advice));
      ++sound;
    } else if (!line.empty()) {
      ++damaged;
    }
  }
  if (damaged > 0) {
    log(LogLevel::kWarning, fmt::format("skipped damaged lines of {}: {}", path.string(), damaged));
  }
  return sound;
}

void AdviceLog::remember(GivenAdvice advice) {
  const auto& entry = entries_.emplace_back(std::make_shared<const GivenAdvice>(std::move(advice)));
  if (!entry->job.empty()) {
    by_job_[job_key_of(*entry)] = entry;
  }
  if (entries_.size() > kMaxEntries) {
    const auto indexed = by_job_.find(job_key_of(*entries_.front()));
    if (indexed != by_job_.end() && indexed->second == entries_.front()) {
      by_job_.erase(indexed);
    }
    entries_.pop_front();
  }
}

void AdviceLog::write(const std::string& line) {
  if (lines_ >= kMaxEntries) {
    file_.close();
    std::error_code unrenamed;  // The file then grows until the next try.
    std::filesystem::rename(path_, older_path_, unrenamed);
    lines_ = 0;
  }
  if (!file_.is_open()) {
    file_.open(path_, std::ios::app);
    file_ << '\n';  // Ends any line that a crash or a full disk cut short.
  }
  const bool has_failed = !(file_ << line << std::flush);
  if (has_failed) {
    file_.close();
  } else {
    ++lines_;
  }
  if (!std::exchange(is_failing_, has_failed) && has_failed) {
    log(LogLevel::kWarning,
        fmt::format("cannot write {}, so a restart will forget new advice", path_.string()));
  }
}

}  // namespace fleetpulse::routing
