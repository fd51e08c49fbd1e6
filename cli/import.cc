#include "cli/import.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <random>

#include "daemon/service/imports.h"

namespace fleetpulse::cli {
namespace {

/// A file that has this many events before its first job's is of something else, such as power.
constexpr std::int64_t kMostEventsBeforeAJob = 200'000;

struct NoJobsInFile : std::exception {};

class FileSampler : public formats::EventSink {
 public:
  explicit FileSampler(answers::JobEndSample& sample) : sample_(sample) {}

  void accept(Event&& event, std::int64_t /*line*/) override {
    sample_.add(event);
    has_jobs_ |= feed_of(event) == Feed::kJobs;
    if (!has_jobs_ && ++events_ > kMostEventsBeforeAJob) {
      throw NoJobsInFile();
    }
  }
  void reject(Rejection&& /*rejection*/) override {}

 private:
  answers::JobEndSample& sample_;
  bool has_jobs_ = false;
  std::int64_t events_ = 0;
};

}  // namespace

Event begin_import(const Arguments& arguments, formats::DecodeOptions& options) {
  service::check_import_name(arguments.import_name);
  std::string day = format_time(options.arrival).substr(0, 10);
  std::erase(day, '-');
  options.import_id = fmt::format("{}-{:08x}", day, std::random_device{}());

  // Folders are left out, since they often have a user's name.
  std::vector<std::string> names;
  names.reserve(arguments.files.size());
  for (const std::string& path : arguments.files) {
    names.push_back(path == "-" ? "stdin" : std::filesystem::path(path).filename().string());
  }
  for (const auto& [name, is_read] : {std::pair{"slurm", arguments.slurm},
                                      {"kubernetes", arguments.kubernetes},
                                      {"prometheus", !arguments.prometheus_urls.empty()}}) {
    if (is_read) {
      names.emplace_back(name);
    }
  }
  return service::start_of_import(
      options.import_id,
      arguments.import_name.empty() ? fmt::to_string(fmt::join(names, " ")) : arguments.import_name,
      options.arrival);
}

answers::JobEndSample sample_job_ends(InputFiles& files, const formats::DecodeOptions& options) {
  answers::JobEndSample sample;
  files.copy_pipes();
  files.for_each([&](std::istream& input, const std::string& name) {
    try {
      FileSampler sampler(sample);
      formats::Decoder().decode_stream(input, for_file(name, options), sampler);
    } catch (const NoJobsInFile&) {
      return;
    }
  });
  return sample;
}

}  // namespace fleetpulse::cli
