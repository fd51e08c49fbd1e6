#include "cli/commands.h"
#include "cli/console.h"
#include "cli/import.h"
#include "cli/input.h"
#include "cli/uploader.h"
#include "connectors/formats/native/encoder.h"
#include "daemon/service/imports.h"
#include "daemon/service/kafka_clients.h"

namespace fleetpulse::cli {
namespace {

void post_lines(RemoteDaemon& daemon, std::string_view path, std::string body) {
  daemon.ask({.method = "POST",
              .target = std::string{path},
              .headers = {{"Content-Type", http::kPlainText}},
              .body = std::move(body)});
}

/// Throws the daemon's refusal if the files would count known jobs twice. Kafka cannot tell, so
/// with --brokers the daemon in FLEETPULSE_URL is asked, if there is one and it answers.
void check_with_daemon(const Arguments& arguments, InputFiles& files,
                       const formats::DecodeOptions& options) {
  const std::string url = arguments.url.empty() ? url_from_environment() : arguments.url;
  if (url.empty()) {
    return;
  }
  const answers::JobEndSample sample = sample_job_ends(files, options);
  std::string body;
  for (const auto& [key, end] : sample.ends()) {
    formats::append_json(end, body);
    body += '\n';
  }
  if (body.empty()) {
    return;
  }
  try {
    RemoteDaemon daemon(url);
    post_lines(daemon, service::kImportCheckPath, std::move(body));
  } catch (const std::runtime_error& error) {
    const auto* const problem = dynamic_cast<const http::Problem*>(&error);
    if (!arguments.url.empty() || (problem != nullptr && problem->status() == http::kConflict)) {
      throw;
    }
    complain(std::string("Warning: not checked for jobs that are known already: ") + error.what());
  }
}

void send_to_daemon(const std::string& url, const std::optional<Event>& start,
                    const InputFiles& files, const formats::DecodeOptions& options,
                    const Config& config, Tally& tally) {
  RemoteDaemon daemon(url);
  if (start) {
    post_lines(daemon, "/v1/events", service::to_message(*start).payload);
  }
  files.for_each([&](std::istream& input, const std::string& name) {
    Uploader uploader(daemon, name, tally);
    decode_file(input, name, options, config.site, std::bind_front(&Uploader::add, &uploader),
                tally);
    uploader.finish();
  });
}

void send_to_kafka(const std::optional<Event>& start, const InputFiles& files,
                   const formats::DecodeOptions& options, const Config& config, Tally& tally) {
  const auto producer = service::make_producer(service::usable_kafka_settings(config));
  if (start) {
    const kafka::Message message = service::to_message(*start);
    producer->send(message.feed, message.key, message.payload);
  }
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
  formats::DecodeOptions options = decode_options(arguments, config);
  InputFiles files(arguments.files);
  std::optional<Event> start;
  // A pipe is a live feed, unless it is called an import.
  if (files.are_all_saved() || !arguments.import_name.empty()) {
    start = begin_import(arguments, options);
    if (!arguments.force) {
      check_with_daemon(arguments, files, options);
    }
  }
  Tally tally;
  if (arguments.url.empty()) {
    send_to_kafka(start, files, options, config, tally);
  } else {
    send_to_daemon(arguments.url, start, files, options, config, tally);
  }
  tally.print_summary("Sent", arguments.json, options.import_id);
  return tally.status();
}

}  // namespace fleetpulse::cli
