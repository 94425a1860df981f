#include "worker/daemon/slot.h"

#include "common/codec/wire.h"

namespace ksweep {

void Slot::start(Lease lease, const Job& job) {
  if (!runner_) {
    runner_ = std::make_unique<Process>(
        ProcessOptions{.command = command_, .capture_output = false, .parent_death_signal = SIGTERM});
    readable_ = loop_.on_readable(runner_->channel(), [this] { read_outcome(); });
  }
  lease_ = lease;
  started_ = fs::file_time_type::clock::now();
  runner_->send(encode(job));
}

void Slot::abandon() {
  lease_.reset();
  readable_.reset();
  runner_.reset();
}

void Slot::read_outcome() {
  const std::optional<Lease> lease = std::exchange(lease_, std::nullopt);
  Outcome outcome;
  if (const auto frame = read_frame(runner_->channel())) {
    outcome = decode<Outcome>(*frame);
  } else {
    runner_->finish(1);
    outcome.answer = Aborted{"its runner " + runner_->ending(), Cause::runner_died};
    abandon();
  }
  if (lease) on_finished_(*lease, std::move(outcome));
}

}  // namespace ksweep
