#include "base/time_zone.h"

#include <absl/strings/strip.h>
#include <absl/time/time.h>

#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <system_error>

namespace fleetpulse {
namespace {

using std::chrono::seconds;

/// Abseil's own cache takes a lock, and a source asks for one zone over and over.
std::optional<absl::TimeZone> load(std::string_view name) {
  thread_local std::string last_name = "UTC";
  thread_local absl::TimeZone last = absl::UTCTimeZone();
  if (name != last_name) {
    absl::TimeZone zone;
    if (!absl::LoadTimeZone(std::string{name}, &zone)) {
      return std::nullopt;
    }
    last_name = name;
    last = zone;
  }
  return last;
}

absl::Time to_absl(Time time) {
  return absl::FromUnixMillis(time.time_since_epoch().count());
}

Duration utc_offset(Time time, std::string_view zone) {
  return seconds{load(zone).value_or(absl::UTCTimeZone()).At(to_absl(time)).offset};
}

/// `Asia/Kolkata` for a link to that zone's file. Unlike /etc/localtime, a name keeps its meaning.
std::string name_of_file(const std::string& path) {
  constexpr std::string_view kFolder = "zoneinfo/";
  std::error_code ignored;
  const std::string target = std::filesystem::canonical(path, ignored).string();
  const std::size_t folder = target.rfind(kFolder);
  const std::string name = folder == target.npos ? path : target.substr(folder + kFolder.size());
  return load(name) ? name : path;
}

}  // namespace

std::string machine_time_zone() {
  const char* const variable = std::getenv("TZ");  // NOLINT(concurrency-mt-unsafe): never set
  std::string name{absl::StripPrefix(variable != nullptr ? variable : "/etc/localtime", ":")};
  if (name.starts_with('/')) {
    name = name_of_file(name);
  }
  if (name.empty() || name == "Etc/UTC") {
    return "UTC";
  }
  if (load(name)) {
    return name;
  }
  // Only the C library reads POSIX rules, such as IST-5:30 and CET-1CEST,M3.5.0,M10.5.0/3.
  tzset();
  return daylight != 0 ? "libc:localtime" : absl::FixedTimeZone(static_cast<int>(-timezone)).name();
}

Time to_wall_clock(Time time, std::string_view zone) {
  return time + utc_offset(time, zone);
}

std::optional<Time> from_wall_clock(Time wall_clock, std::string_view zone) {
  if (zone == "UTC") {
    return wall_clock;
  }
  const std::optional loaded = load(zone);
  if (!loaded) {
    return std::nullopt;
  }
  const auto whole = std::chrono::floor<seconds>(wall_clock);
  const absl::CivilSecond civil = absl::CivilSecond{1970} + whole.time_since_epoch().count();
  return Time{seconds{absl::ToUnixSeconds(loaded->At(civil).pre)}} + (wall_clock - whole);
}

TimeRange local_period(Time time, Duration period, std::string_view zone) {
  const Duration offset = utc_offset(time, zone);
  const Time start = floor_to(time + offset, period);
  if (period == kHour) {
    // Lord Howe Island's clocks change by half an hour, so an hour there may begin at half past.
    const Time from = start - offset;
    const Duration change = offset - utc_offset(from, zone);
    return {from + (change + kDay) % kHour, from + kHour};
  }
  const auto midnight = [&](Time day) { return from_wall_clock(day, zone).value_or(day); };
  const Time next = midnight(start + kDay);
  // Clocks that go back over midnight show a day again that has already ended.
  return time < next ? TimeRange{midnight(start), next}
                     : TimeRange{next, midnight(start + 2 * kDay)};
}

std::vector<Time> period_starts_off_the_hour(TimeRange range, Duration period,
                                             std::string_view zone) {
  std::vector<Time> starts;
  for (Time start = local_period(range.from, period, zone).to; zone != "UTC" && start < range.to;
       start = local_period(start, period, zone).to) {
    if (start != floor_to(start, kHour)) {
      starts.push_back(start);
    }
  }
  return starts;
}

std::string format_local_time(Time time, std::string_view zone) {
  if (utc_offset(time, zone) == Duration::zero()) {
    return format_time(time);
  }
  return absl::FormatTime(absl::RFC3339_sec, to_absl(time), *load(zone));
}

}  // namespace fleetpulse
