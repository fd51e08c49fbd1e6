#include "cli/commands.h"
#include "cli/input.h"
#include "cli/uploader.h"
#include "daemon/service/kafka_clients.h"

namespace fleetpulse::cli {
namespace {

void send_to_daemon(const std::string& url, const InputFiles& files,
                    const formats::DecodeOptions& options, const Config& config, Tally& tally) {
  RemoteDaemon daemon(url);
  files.for_each([&](std::istream& input, const std::string& name) {
    Uploader uploader(daemon, name, tally);
    decode_file(input, name, options, config.site, std::bind_front(&Uploader::add, &uploader),
                tally);
    uploader.finish();
  });
}

void send_to_kafka(const InputFiles& files, const formats::DecodeOptions& options,
                   const Config& config, Tally& tally) {
  const auto producer = service::make_producer(service::usable_kafka_settings(config));
  files.for_each([&](std::istream& input, const std::string& name) {
    const auto produce = [&](const Event& event, std::int64_t line) {
      const kafka::Message message = service::to_message(event);
      if (const auto rejection = service::refuse_if_too_large(message, line, *producer)) {
        tally.reject(name, line, rejection->cause);
        return;
      }
      producer->send(message.feed, message.key, message.payload);
      tally.accept(1);
    };
    decode_file(input, name, options, config.site, produce, tally);
  });
  producer->flush(kHour);  // Each message has its own, shorter, timeout.
}

}  // namespace

ExitStatus send(const Arguments& arguments, const Config& config) {
  if (arguments.url.empty() ? config.kafka.brokers.empty() : !arguments.brokers.empty()) {
    throw UsageError("send needs one of --brokers and --url");
  }
  const formats::DecodeOptions options = decode_options(arguments, config);
  const InputFiles files(arguments.files);
  Tally tally;
  if (arguments.url.empty()) {
    send_to_kafka(files, options, config, tally);
  } else {
    send_to_daemon(arguments.url, files, options, config, tally);
  }
  tally.print_summary("Sent", arguments.json);
  return tally.status();
}

}  // namespace fleetpulse::cli
