// Runs a simulated fleet for months on a store on disk, under retention, and prints the room that
// it takes as a line of JSON for each ten days. docs/retention.md has the figures.
//
//     retention_bench GPUS DAYS RETENTION_DAYS HISTORY_DAYS

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <exception>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>

#include "simulator/simulator.h"
#include "state/fold/pipeline.h"
#include "state/store/database.h"
#include "tests/support/scratch_folder.h"

namespace fleetpulse::bench {
namespace {

constexpr int kDaysPerLine = 10;

/// Compacts first, or the garbage that comes and goes would hide the growth. RocksDB's log is left
/// out: it empties whenever it reaches 64 MB.
double tables_mb(const state::View& view, const std::filesystem::path& folder) {
  view.database()->compact("", "\xff");
  double bytes = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator{folder}) {
    std::error_code is_compacted_away;
    const auto size = file.file_size(is_compacted_away);
    bytes +=
        file.path().extension() == ".sst" && !is_compacted_away ? static_cast<double>(size) : 0;
  }
  return bytes / 1e6;
}

/// Keys and values before compression, as the members of a JSON object.
std::string rows_mb_by_tag(const state::View& view) {
  std::map<unsigned char, double> bytes;
  view.scan("", "\xff", [&](std::string_view key, std::string_view value) {
    bytes[static_cast<unsigned char>(key[key.find('\0') + 1])] +=
        static_cast<double>(key.size() + value.size());
    return true;
  });
  std::string members;
  for (const auto& [tag, sum] : bytes) {
    const bool is_plain = tag < 0x7f && tag != '\\';
    members += fmt::format(
        R"({}"{}":{:.3f})", members.empty() ? "" : ",",
        is_plain ? std::string{static_cast<char>(tag)} : fmt::format("{:x}", tag), sum / 1e6);
  }
  return members;
}

double resident_mb() {
  double mapped_pages = 0;
  double resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / 1e6;
}

void soak(std::int64_t gpus, int days, Duration retention, Duration history) {
  const ScratchFolder folder;
  state::Store store{folder.path(), state::Store::Access::kCreate};
  state::Pipeline pipeline{store, {}};
  simulator::Simulator fleet{{.gpus = gpus}};
  std::int64_t events = 0;
  for (int hour = 1; hour <= 24 * days; ++hour) {
    fleet.run_until(fleet.now() + kHour, [&](Event&& event) {
      ++events;
      pipeline.add(std::move(event));
    });
    while (pipeline.expire(history, fleet.now()) ||
           pipeline.apply_retention(retention, fleet.now())) {
    }
    pipeline.commit();
    if (hour % (24 * kDaysPerLine) == 0) {
      fmt::print(
          R"({{"day":{},"events":{},"resident_mb":{:.0f},"disk_mb":{:.3f},"rows_mb":{{{}}}}})"
          "\n",
          hour / 24, events, resident_mb(), tables_mb(store.view(), folder.path()),
          rows_mb_by_tag(store.view()));
      std::fflush(stdout);
    }
  }
}

}  // namespace
}  // namespace fleetpulse::bench

int main(int argc, char** argv) try {
  if (argc != 5) {
    throw std::invalid_argument("give GPUS DAYS RETENTION_DAYS HISTORY_DAYS");
  }
  fleetpulse::bench::soak(std::stoi(argv[1]), std::stoi(argv[2]),
                          std::stoi(argv[3]) * fleetpulse::kDay,
                          std::stoi(argv[4]) * fleetpulse::kDay);
} catch (const std::exception& error) {
  std::fprintf(stderr, "retention_bench: %s\n", error.what());
  return 1;
}
