#include "worker/daemon/daemon.h"

#include <algorithm>
#include <list>
#include <thread>

#include "common/error.h"
#include "common/state_dir.h"
#include "worker/daemon/fetcher.h"
#include "worker/daemon/slot.h"
#include "worker/host/machine.h"
#include "worker/host/workbench.h"

namespace ksweep {
namespace {

using namespace std::chrono_literals;

constexpr double kResendSeconds = 5;

class Daemon {
 public:
  Daemon(const WorkerSettings& settings, const fs::path& coordinator_directory,
         const std::vector<std::string>& runner_command)
      : host_(describe_host(settings)),
        cache_(worker_blob_dir(settings), /*durable=*/false),
        socket_(Socket::End::member, coordinator_directory),
        fetcher_(cache_, socket_) {
    for (std::uint32_t i = 0; i < settings.slots; ++i) {
      slots_.emplace_back(loop_, runner_command,
                          [this](Lease lease, Outcome outcome) { finish(lease, std::move(outcome)); });
    }
  }

  ~Daemon() {
    slots_.clear();
    kill_children();
  }

  void run() {
    const EventLoop::Handle handles[] = {
        loop_.on_readable(socket_.fd(), [] {}),
        loop_.before_waiting([this] { serve(); }),
        loop_.every(1s, [this] { beat(); }),
        loop_.on_signal(SIGTERM, [this] { loop_.stop(); }),
        loop_.on_signal(SIGINT, [this] { loop_.stop(); }),
    };
    beat();
    loop_.run();
  }

 private:
  struct Unreleased {
    Outcome outcome;
    Clock::time_point sent;
  };

  void serve() {
    while (true) {
      if (auto incoming = socket_.receive()) {
        std::visit([this](auto& message) { handle(std::move(message)); }, incoming->message);
      } else if (std::exchange(may_start_, false)) {
        start_ready_jobs();
      } else {
        return;
      }
    }
  }

  void handle(Assign assign) {
    if (std::ranges::count(leases(), assign.lease) == 0) waiting_.emplace(assign.lease, std::move(assign.job));
    may_start_ = true;
  }

  void handle(const Release& release) {
    waiting_.erase(release.lease);
    unreleased_.erase(release.lease);
    for (Slot& slot : slots_) {
      if (slot.lease() != release.lease) continue;
      slot.abandon();
      kill_strays();
      may_start_ = true;
    }
  }

  void handle(const Chunk& chunk) { may_start_ |= fetcher_.receive(chunk); }

  void handle(const Refusal& refusal) {
    if (!refusal.blob) throw Error("the coordinator refused this worker: {}", refusal.reason);
    may_start_ |= fetcher_.refused(refusal);
  }

  template <class NotForWorkers>
  void handle(const NotForWorkers& /*message*/) {}

  void start_ready_jobs() {
    for (auto next = waiting_.begin(); next != waiting_.end();) {
      const auto job = next++;
      const auto slot = std::ranges::find_if(slots_, [](const Slot& candidate) { return !candidate.lease(); });
      try {
        if (!fetcher_.has_all(inputs_of(job->second)) || slot == slots_.end()) continue;
        slot->start(job->first, job->second);
      } catch (const Error& error) {
        finish(job->first, {Aborted{error.what()}});
      }
      waiting_.erase(job);
    }
  }

  void finish(Lease lease, Outcome outcome) {
    if (std::holds_alternative<Aborted>(outcome.answer)) kill_strays();
    report(lease, unreleased_[lease] = {std::move(outcome)});
    may_start_ = true;
  }

  void report(Lease lease, Unreleased& result) {
    for (const Digest& blob : outputs_of(result.outcome.answer)) {
      for_each_chunk(blob, cache_.path(blob), [&](Chunk chunk) { socket_.send(std::move(chunk)); });
    }
    socket_.send(Finished{lease, result.outcome});
    result.sent = Clock::now();
  }

  void beat() {
    socket_.send(Heartbeat{host_, leases()});
    fetcher_.retry();
    for (auto& [lease, result] : unreleased_) {
      if (seconds_since(result.sent) > kResendSeconds) report(lease, result);
    }
  }

  std::vector<Lease> leases() const {
    std::vector<Lease> held;
    held.reserve(waiting_.size() + unreleased_.size() + slots_.size());
    for (const auto& [lease, job] : waiting_) held.push_back(lease);
    for (const auto& [lease, result] : unreleased_) held.push_back(lease);
    for (const Slot& slot : slots_) {
      if (const auto lease = slot.lease()) held.push_back(*lease);
    }
    return held;
  }

  // What a dead runner left behind.
  void kill_strays() const {
    std::vector<pid_t> runners;
    runners.reserve(slots_.size());
    for (const Slot& slot : slots_) runners.push_back(slot.pid());
    kill_children(runners);
  }

  EventLoop loop_;
  Host host_;
  BlobStore cache_;
  Socket socket_;
  Fetcher fetcher_;
  std::list<Slot> slots_;
  std::map<Lease, Job> waiting_;
  std::map<Lease, Unreleased> unreleased_;
  bool may_start_ = false;
};

}  // namespace

void run_daemon(const WorkerSettings& settings, const fs::path& coordinator_directory,
                const std::vector<std::string>& runner_command) {
  DirectoryLock lock(worker_dir(settings.state));
  // A predecessor whose coordinator was killed may still be on its way out.
  for (const auto start = Clock::now(); !lock.try_lock(); std::this_thread::sleep_for(10ms)) {
    if (seconds_since(start) > 10) throw Error("another worker is using {}", settings.state.native());
  }
  std::error_code still_in_use;
  fs::remove_all(worker_scratch_dir(settings), still_in_use);
  adopt_orphans();
  Daemon(settings, coordinator_directory, runner_command).run();
  fs::remove_all(worker_scratch_dir(settings), still_in_use);
}

}  // namespace ksweep
