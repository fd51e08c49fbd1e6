// Runs a simulated fleet for months on a store on disk, under retention, and prints the room that
// it takes. docs/retention.md has the figures.
//
//     retention_bench GPUS DAYS RETENTION_DAYS

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <exception>
#include <fstream>
#include <stdexcept>

#include "simulator/simulator.h"
#include "state/fold/pipeline.h"
#include "tests/support/scratch_folder.h"

namespace fleetpulse::bench {
namespace {

constexpr int kDaysPerLine = 10;

/// RocksDB's log is left out: it empties whenever it reaches 64 MB.
double tables_mb(const std::filesystem::path& folder) {
  double bytes = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator{folder}) {
    std::error_code is_compacted_away;
    const auto size = file.file_size(is_compacted_away);
    bytes +=
        file.path().extension() == ".sst" && !is_compacted_away ? static_cast<double>(size) : 0;
  }
  return bytes / 1e6;
}

double rows_mb(const state::View& view) {
  double bytes = 0;
  view.scan("", "\xff", [&](std::string_view key, std::string_view value) {
    bytes += static_cast<double>(key.size() + value.size());
    return true;
  });
  return bytes / 1e6;
}

double resident_mb() {
  double mapped_pages = 0;
  double resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / 1e6;
}

void soak(std::int64_t gpus, int days, Duration retention) {
  const ScratchFolder folder;
  state::Store store{folder.path(), state::Store::Access::kCreate};
  state::Pipeline pipeline{store, {}};
  simulator::Simulator fleet{{.gpus = gpus}};
  std::int64_t events = 0;
  fmt::print("{:>4} {:>11} {:>8} {:>10} {:>12}\n", "day", "events", "rows MB", "tables MB",
             "resident MB");
  for (int hour = 1; hour <= 24 * days; ++hour) {
    fleet.run_until(fleet.now() + kHour, [&](Event&& event) {
      ++events;
      pipeline.add(std::move(event));
    });
    while (pipeline.apply_retention(retention, fleet.now())) {
    }
    pipeline.commit();
    if (hour % (24 * kDaysPerLine) == 0) {
      fmt::print("{:>4} {:>11} {:>8.0f} {:>10.0f} {:>12.0f}\n", hour / 24, events,
                 rows_mb(store.view()), tables_mb(folder.path()), resident_mb());
      std::fflush(stdout);
    }
  }
}

}  // namespace
}  // namespace fleetpulse::bench

int main(int argc, char** argv) try {
  if (argc != 4) {
    throw std::invalid_argument("give GPUS DAYS RETENTION_DAYS");
  }
  fleetpulse::bench::soak(std::stoi(argv[1]), std::stoi(argv[2]),
                          std::stoi(argv[3]) * fleetpulse::kDay);
} catch (const std::exception& error) {
  std::fprintf(stderr, "retention_bench: %s\n", error.what());
  return 1;
}
