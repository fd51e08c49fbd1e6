#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"
#include "connectors/formats/native/encoder.h"

namespace fleetpulse::cli {

ExitStatus decode(const Arguments& arguments, const Config& config) {
  const formats::DecodeOptions options = decode_options(arguments, config);
  Tally tally;
  std::string line;
  const InputFiles files(arguments.files.empty() ? std::vector<std::string>{"-"} : arguments.files);
  files.for_each([&](std::istream& input, const std::string& name) {
    const auto show = [&](const Event& event, std::int64_t /*line*/) {
      line.clear();
      formats::append_json(event, line);
      print(line += '\n');
      // Someone who is setting up a feed wants to see each event as it comes.
      if (input.rdbuf()->in_avail() <= 0) {
        flush_results();
      }
    };
    decode_file(input, name, options, config.site, show, tally);
  });
  return tally.status();
}

}  // namespace fleetpulse::cli
