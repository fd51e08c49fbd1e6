#include <utility>

#include "daemon/service/engine.h"
#include "daemon/service/writer.h"

namespace fleetpulse::service {
namespace {

class Replica : public Engine {
 public:
  explicit Replica(const EngineContext& context)
      : latest_(context.latest),
        store_(context.config.data_dir, state::Store::Access::kCreate),
        writer_(context.config, store_, context.observer, context.latest, context.on_failure) {}

  void submit(Submission submission) override { writer_.submit(std::move(submission)); }

  http::Response answer(const http::Call& call, const Asker& ask) override {
    return {.body = ask(*latest_.get()->snapshot, call.send_part)};
  }

  std::shared_ptr<const state::Snapshot> exported() const override {
    return latest_.get()->snapshot;
  }

  void change_site(Site site) override { writer_.change_site(std::move(site)); }
  bool stop() override { return writer_.stop(); }

 private:
  const Latest& latest_;
  state::Store store_;
  Writer writer_;
};

}  // namespace

std::unique_ptr<Engine> make_replica(const EngineContext& context) {
  return std::make_unique<Replica>(context);
}

}  // namespace fleetpulse::service
