#include "daemon/cli/input.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <system_error>

#include "daemon/cli/console.h"
#include "daemon/render/json.h"
#include "daemon/render/text.h"

namespace fleetpulse::cli {
namespace {

constexpr std::string_view kStdin = "-";

std::system_error cannot_read(const std::string& path, int error) {
  return {error, std::generic_category(), "cannot read " + path};
}

}  // namespace

InputFiles::InputFiles(std::vector<std::string> paths) : paths_(std::move(paths)) {
  for (const std::string& path : paths_) {
    if (path == kStdin) {
      continue;
    }
    // Opening a named pipe just to look would end its writer.
    if (access(path.c_str(), R_OK) != 0) {
      throw cannot_read(path, errno);
    }
    if (std::filesystem::is_directory(path)) {
      throw cannot_read(path, EISDIR);
    }
  }
}

void InputFiles::for_each(const Reader& read) const {
  for (const std::string& path : paths_) {
    if (path == kStdin) {
      read(std::cin, "stdin");
      continue;
    }
    std::ifstream file(path, std::ios::binary);
    if (!file) {
      throw cannot_read(path, errno);
    }
    read(file, path);
  }
}

void Tally::reject(std::string_view file, std::int64_t line, std::string_view cause) {
  ++rejected_;
  complain(fmt::format("{}:{}: {}", file, line, cause));
}

void Tally::print_summary(std::string_view verb, bool as_json) const {
  if (as_json) {
    print(render::object_json({{"accepted", accepted_.load()}, {"rejected", rejected_.load()}}));
    return;
  }
  const std::string rejected = render::number(static_cast<double>(rejected_));
  print(fmt::format("{} {}{}.\n", verb, render::count_of(accepted_, "event"),
                    rejected_ > 0 ? " and rejected " + rejected : ""));
}

void ingest_files(const InputFiles& files, const formats::DecodeOptions& options,
                  pipeline::Pipeline& pipeline, Tally& tally) {
  files.for_each([&](std::istream& input, const std::string& name) {
    const auto reject = [&](const Rejection& each) { tally.reject(name, each.line, each.cause); };
    tally.accept(pipeline.ingest(input, options, {.source = name}, reject).accepted);
  });
}

}  // namespace fleetpulse::cli
