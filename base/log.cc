#include "base/log.h"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include <array>

#include "base/environment.h"
#include "base/json/writer.h"
#include "base/text.h"
#include "base/time.h"

namespace fleetpulse {
namespace {

spdlog::level::level_enum to_spdlog(LogLevel level) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  return kLevels[static_cast<std::size_t>(level)];
}

int syslog_priority(spdlog::level::level_enum level) {
  if (level >= spdlog::level::warn) {
    return level == spdlog::level::warn ? LOG_WARNING : LOG_ERR;
  }
  return level == spdlog::level::info ? LOG_INFO : LOG_DEBUG;
}

/// Compares the stream itself, since a service's child inherits JOURNAL_STREAM even if its stderr
/// is redirected.
bool is_stderr_the_journal() {
  struct stat stream{};
  return fstat(STDERR_FILENO, &stream) == 0 &&
         environment_variable("JOURNAL_STREAM") ==
             fmt::format("{}:{}", stream.st_dev, stream.st_ino);
}

/// Writes each message as exactly one line.
class Formatter : public spdlog::formatter {
 public:
  explicit Formatter(LogFormat format) : format_(format) {}

  void format(const spdlog::details::log_msg& message, spdlog::memory_buf_t& out) override {
    const std::string text(message.payload.begin(), message.payload.end());
    const spdlog::string_view_t name = spdlog::level::to_string_view(message.level);
    const std::string level(name.begin(), name.end());
    const std::string time = with_milliseconds(std::chrono::floor<Duration>(message.time));
    std::string line;
    if (format_ == LogFormat::kJson) {
      line = json::flat_line({{"time", time}, {"level", level}, {"message", text}});
    } else if (format_ == LogFormat::kJournal) {  // The journal adds the time.
      line = fmt::format("<{}>{}\n", syslog_priority(message.level), printable(text));
    } else {
      line = fmt::format("{} {} {}\n", time, level, printable(text));
      message.color_range_start = time.size() + 1;
      message.color_range_end = message.color_range_start + level.size();
    }
    out.append(line.data(), line.data() + line.size());
  }

  std::unique_ptr<spdlog::formatter> clone() const override {
    return std::make_unique<Formatter>(format_);
  }

 private:
  static std::string with_milliseconds(Time time) {
    const Time whole = floor_to(time, std::chrono::seconds{1});
    std::string text = format_time(whole);
    return text.insert(text.size() - 1, fmt::format(".{:03}", (time - whole).count()));
  }

  LogFormat format_;
};

}  // namespace

void start_logging(LogLevel least) {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>(
      "fleetpulse", std::make_shared<spdlog::sinks::stderr_color_sink_mt>()));
  configure_logging(LogFormat::kAuto, least);
}

LogFormat configure_logging(LogFormat format, LogLevel least) {
  if (format == LogFormat::kAuto) {
    format = is_stderr_the_journal() ? LogFormat::kJournal : LogFormat::kText;
  }
  spdlog::set_formatter(std::make_unique<Formatter>(format));
  spdlog::set_level(to_spdlog(least));
  return format;
}

void log(LogLevel level, std::string_view line) {
  spdlog::default_logger_raw()->log(to_spdlog(level), line);
}

}  // namespace fleetpulse
