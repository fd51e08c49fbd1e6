#include "cli/input.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <istream>
#include <system_error>

#include "answers/input/disputes.h"
#include "answers/text.h"
#include "base/environment.h"
#include "base/json/writer.h"
#include "base/text.h"
#include "cli/collectors.h"
#include "cli/console.h"
#include "cli/progress_buffer.h"
#include "daemon/service/decoding.h"

namespace fleetpulse::cli {
namespace {

constexpr std::string_view kStdin = "-";

constexpr std::int64_t kShownOfEachKind = 5;
constexpr std::size_t kMostKinds = 50;

/// `cause` without its digits and its double-quoted text, so that like rejections compare equal.
std::string without_values(std::string_view cause) {
  std::string pattern;
  bool is_quoted = false;
  for (std::size_t index = 0; index < cause.size(); ++index) {
    const char byte = cause[index];
    if (byte == '"') {
      is_quoted = !is_quoted;
    } else if (is_quoted) {
      index += byte == '\\' ? 1 : 0;
    } else if (!is_digit(byte)) {
      pattern += byte;
    }
  }
  return pattern;
}

bool is_saved(const std::string& path) {
  return path != kStdin && std::filesystem::is_regular_file(path);
}

std::system_error cannot_read(const std::string& path, int error) {
  return {error, std::generic_category(), "cannot read " + path};
}

}  // namespace

formats::DecodeOptions for_file(const std::string& path, formats::DecodeOptions options) {
  options.file_name = path.substr(path.rfind('/') + 1);
  std::error_code ignored;
  options.is_saved =
      std::filesystem::is_regular_file(path == "stdin" ? "/dev/stdin" : path, ignored);
  return options;
}

InputFiles::InputFiles(std::vector<std::string> paths) : paths_(std::move(paths)) {
  for (const std::string& path : paths_) {
    if (path == kStdin) {
      continue;
    }
    // Do not open the file yet: opening and closing a named pipe would end its writer.
    if (access(path.c_str(), R_OK) != 0) {
      throw cannot_read(path, errno);
    }
    if (std::filesystem::is_directory(path)) {
      throw cannot_read(path, EISDIR);
    }
  }
}

bool InputFiles::are_all_saved() const {
  return std::ranges::all_of(paths_, is_saved);
}

void InputFiles::copy_pipes() {
  for (const std::string& path : paths_) {
    if (is_saved(path) || copies_.contains(path)) {
      continue;
    }
    const auto cannot_copy = [] {
      return std::system_error(errno, std::generic_category(),
                               "cannot keep a temporary copy of the input (--force needs none)");
    };
    std::FILE* const opened = std::tmpfile();
    if (opened == nullptr) {
      throw cannot_copy();
    }
    const std::shared_ptr<std::FILE> copy(opened, [](std::FILE* file) { std::fclose(file); });
    InputFiles({path}).for_each([&](std::istream& input, const std::string& name) {
      std::array<char, 1 << 16> block{};
      while (input.read(block.data(), block.size()).gcount() > 0) {
        const auto size = static_cast<std::size_t>(input.gcount());
        if (std::fwrite(block.data(), 1, size, opened) != size || std::fflush(opened) != 0) {
          throw cannot_copy();
        }
      }
      if (input.bad()) {
        throw cannot_read(name, EIO);
      }
    });
    copies_[path] = copy;
  }
}

void InputFiles::for_each(const Reader& read) const {
  for (const std::string& path : paths_) {
    const std::string name = path == kStdin ? "stdin" : path;
    int descriptor = -1;
    if (const auto copy = copies_.find(path); copy != copies_.end()) {
      descriptor = dup(fileno(copy->second.get()));
      lseek(descriptor, 0, SEEK_SET);
    } else {
      descriptor = path == kStdin ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
    }
    if (descriptor < 0) {
      throw cannot_read(name, errno);
    }
    ProgressBuffer buffer(descriptor, name);
    std::istream input(&buffer);
    read(input, name);
  }
}

Tally::~Tally() {
  const Lock lock(mutex_);
  for (const auto& [pattern, kind] : kinds_) {
    if (kind.unshown > 0) {
      complain(fmt::format(
          "{}: {} more rejected {}", kind.first_place,
          answers::number(static_cast<double>(kind.unshown)),
          pattern.empty() ? "from here on, for various reasons" : "for the same reason"));
    }
  }
}

void Tally::reject(std::string_view file, std::int64_t line, std::string_view cause) {
  ++rejected_;
  std::string pattern = without_values(cause);
  const Lock lock(mutex_);
  if (kinds_.size() >= kMostKinds && !kinds_.contains(pattern)) {
    pattern.clear();
  }
  Kind& kind = kinds_[pattern];
  if (kind.shown == 0) {
    kind.first_place = fmt::format("{}:{}", file, line);
  }
  // A mistake in a header rejects every row with the same message, which is shown only once.
  std::string message =
      kind.shown < kShownOfEachKind ? fmt::format("{}:{}: {}", file, line, cause) : "";
  if (message.empty() || message == kind.last_shown) {
    ++kind.unshown;
    return;
  }
  ++kind.shown;
  complain(message);
  kind.last_shown = std::move(message);
}

void Tally::fail(std::string_view message) {
  has_failed_ = true;
  complain(fmt::format("fleetpulse: {}", message));
}

void Tally::note(std::string_view file, const state::Notices& notices) {
  for (const SkipReason reason : all_values<SkipReason>()) {
    if (const std::int64_t count = notices.skipped[reason]; count > 0) {
      skipped_ += count;
      complain(fmt::format("{}: {} skipped: {}", file, count, hint_of(reason)));
    }
  }
  for (const Warning& warning : notices.warnings) {
    complain(fmt::format("{}{}: warning: {}", file,
                         warning.line > 0 ? fmt::format(":{}", warning.line) : "",
                         warning.message));
  }
}

void Tally::print_summary(std::string_view verb, bool as_json, const std::string& import_id) const {
  if (as_json) {
    print(json::flat_line({{"accepted", accepted_.load()},
                           {"rejected", rejected_.load()},
                           {"skipped", skipped_},
                           {"import", import_id}}));
    return;
  }
  const std::string rejected = answers::number(static_cast<double>(rejected_));
  print(fmt::format("{} {}{}.\n{}", verb, answers::count_of(accepted_, "event"),
                    rejected_ > 0 ? " and rejected " + rejected : "",
                    import_id.empty() ? "" : "This is import " + import_id + ".\n"));
}

formats::SettingList settings_of(const Arguments& arguments) {
  formats::SettingList settings;
  const auto add = [&](const std::vector<std::string>& pairs, const char* option,
                       const char* prefix) {
    for (const std::string& pair : pairs) {
      const std::size_t equals = pair.find('=');
      if (equals == std::string::npos) {
        throw UsageError(fmt::format("{} {} lacks an = and a value", option, pair));
      }
      settings.emplace_back(prefix + pair.substr(0, equals), pair.substr(equals + 1));
    }
  };
  add(arguments.settings, "--set", "");
  add(arguments.column_map, "--map", "map.");
  return settings;
}

formats::DecodeOptions decode_options(const Arguments& arguments, const Config& config) {
  try {
    formats::DecodeOptions options =
        service::decode_options(http::Parameters(arguments.source), config, settings_of(arguments));
    if (options.cluster.empty()) {
      options.cluster = environment_variable("SLURM_CLUSTER_NAME");
    }
    options.revision = arguments.revision;
    return options;
  } catch (const http::Problem& problem) {
    throw UsageError(problem.what());
  }
}

void decode_file(std::istream& input, const std::string& name,
                 const formats::DecodeOptions& options, const Site& site,
                 ingest::ScreeningSink::EventHandler on_event, Tally& tally) {
  ingest::ScreeningSink sink(site, std::move(on_event), [&](const Rejection& rejection) {
    tally.reject(name, rejection.line, rejection.cause);
  });
  formats::Decoder().decode_stream(input, for_file(name, options), sink);
  tally.note(name, sink.notices());
}

void ingest_files(const InputFiles& files, const formats::DecodeOptions& options,
                  ingest::Ingester& ingester, Tally& tally) {
  files.for_each([&](std::istream& input, const std::string& name) {
    const auto reject = [&](const Rejection& each) { tally.reject(name, each.line, each.cause); };
    const ingest::Receipt receipt =
        ingester.ingest(input, for_file(name, options), {.source = name}, reject);
    tally.accept(receipt.accepted);
    tally.note(name, receipt.notices);
  });
}

std::shared_ptr<const state::Snapshot> snapshot_of_files(const Arguments& arguments,
                                                         const Config& config, Tally& tally) {
  state::Store in_memory;
  ingest::Ingester ingester(in_memory, config.site);
  ingest_files(InputFiles(arguments.files), decode_options(arguments, config), ingester, tally);
  ingest_collected(arguments, config, /*import_id=*/"", ingester, tally);
  return ingester.pipeline().publish();
}

void warn_of_disputes(const state::Snapshot& snapshot) {
  if (const std::optional note = answers::note_on_disputes(snapshot)) {
    complain("Warning: " + *note + ".");
  }
}

}  // namespace fleetpulse::cli
