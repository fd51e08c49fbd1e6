#include "cli/commands.h"
#include "cli/input.h"
#include "cli/uploader.h"
#include "daemon/ingest/screening_sink.h"
#include "daemon/service/kafka_clients.h"

namespace fleetpulse::cli {
namespace {

using ingest::ScreeningSink;

/// Reads the command line's files, and passes on the events that are fit to send.
class Sender {
 public:
  Sender(const Arguments& arguments, const Config& config)
      : config_(config), options_(decode_options(arguments, config)), files_(arguments.files) {}

  void to_daemon(const std::string& url) {
    RemoteDaemon daemon(url);
    files_.for_each([&](std::istream& input, const std::string& name) {
      Uploader uploader(daemon, name, tally_);
      decode(input, name, std::bind_front(&Uploader::add, &uploader));
      uploader.finish();
    });
  }

  void to_kafka() {
    const auto producer = service::make_producer(service::usable_kafka_settings(config_));
    files_.for_each([&](std::istream& input, const std::string& name) {
      decode(input, name, [&](const Event& event, std::int64_t line) {
        const kafka::Message message = service::to_message(event);
        if (const auto rejection = service::refuse_if_too_large(message, line, *producer)) {
          tally_.reject(name, line, rejection->cause);
          return;
        }
        producer->send(message.feed, message.key, message.payload);
        tally_.accept(1);
      });
    });
    producer->flush(kHour);  // Each message has its own, shorter, timeout.
  }

  const Tally& tally() const { return tally_; }

 private:
  void decode(std::istream& input, const std::string& name, ScreeningSink::EventHandler send) {
    decode_file(input, name, options_, config_.site, std::move(send), tally_);
  }

  const Config& config_;
  const formats::DecodeOptions options_;
  const InputFiles files_;
  Tally tally_;
};

}  // namespace

ExitStatus send(const Arguments& arguments, const Config& config) {
  if (arguments.url.empty() ? config.kafka.brokers.empty() : !arguments.brokers.empty()) {
    throw UsageError("send needs one of --brokers and --url");
  }
  Sender sender(arguments, config);
  if (arguments.url.empty()) {
    sender.to_kafka();
  } else {
    sender.to_daemon(arguments.url);
  }
  sender.tally().print_summary("Sent", arguments.json);
  return sender.tally().status();
}

}  // namespace fleetpulse::cli
