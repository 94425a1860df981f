#include "worker/daemon/daemon.h"

#include <algorithm>
#include <list>
#include <set>
#include <thread>

#include "common/base/log.h"
#include "common/base/state_dir.h"
#include "common/base/text.h"
#include "common/net/tick.h"
#include "worker/daemon/fetcher.h"
#include "worker/daemon/lease_table.h"
#include "worker/daemon/slot.h"
#include "worker/daemon/uplink.h"
#include "worker/host/disk.h"
#include "worker/host/job_context.h"
#include "worker/host/machine.h"

namespace ksweep {
namespace {

using namespace std::chrono_literals;

// How long a draining worker keeps finished work for a coordinator that is down.
constexpr double kSecondsToDeliver = 10;
constexpr std::size_t kWaitingForEachHeldBack = 6;

class Daemon : private LeaseTable::Callbacks {
 public:
  Daemon(const WorkerSettings& settings, const Destination& destination, const std::vector<std::string>& runner_command)
      : settings_(settings),
        cache_(settings),
        uplink_(destination, settings.local),
        fetcher_(cache_, link_),
        leases_(describe_worker(settings), *this) {
    for (std::uint32_t i = 0; i < settings.slots; ++i) {
      slots_.emplace_back(loop_, runner_command,
                          [this](Lease lease, Outcome outcome) { take_outcome(lease, std::move(outcome)); });
    }
  }

  ~Daemon() override {
    slots_.clear();
    kill_children();
  }

  void run() {
    const EventLoop::Handle handles[] = {
        loop_.on_readable(link_.fd(), [] {}),
        loop_.before_waiting([this] { serve(); }),
        loop_.every(tick_period(), [this] { tick(); }),
        loop_.on_signal(SIGTERM, [this] { settings_.local || is_draining_ ? loop_.stop() : leases_.drain(); }),
        loop_.on_signal(SIGINT, [this] { loop_.stop(); }),
    };
    leases_.beat();
    loop_.run();
    if (settings_.local) return;
    leases_.leave();
    link_.flush();
    // ZeroMQ drops what it has not sent when the socket closes.
    if (link_.condition().connected) std::this_thread::sleep_for(100ms);
    log_line("left the fleet");
  }

 private:
  // A service manager's SIGTERM ends the runners too, and this loop may see that before the signal. So a runner's death
  // waits until the worker drains, or for a tick.
  void take_outcome(Lease lease, Outcome outcome) {
    const auto* aborted = std::get_if<Aborted>(&outcome.answer);
    if (aborted == nullptr || aborted->cause != Cause::runner_died || settings_.local)
      return finish(lease, std::move(outcome));
    deaths_.emplace_back(lease, std::move(outcome));
  }

  void report_deaths() {
    for (auto& [lease, outcome] : std::exchange(deaths_, {})) finish(lease, std::move(outcome));
  }

  void serve() {
    if (leases_.intent() == Intent::draining) report_deaths();
    while (auto envelope = link_.receive()) {
      uplink_.note_answer();
      for (Message& message : envelope->messages)
        std::visit([this](auto& content) { handle(std::move(content)); }, message);
    }
    for (const Lease lease : std::exchange(delivered_, {})) leases_.report(lease);
    if (std::exchange(may_start_, false)) leases_.advance();
    // While many short jobs wait, their outcomes leave in groups. The next heartbeat is the latest that they wait for.
    if (!link_.holds_only_outcomes(leases_.waiting() / kWaitingForEachHeldBack)) link_.flush();
    if (link_.has_input()) loop_.wake();
    if (leases_.intent() != Intent::draining) return;
    if (!std::exchange(is_draining_, true)) log_line("draining: running jobs are finished first; SIGINT stops them");
    if (leases_.is_running() && std::ranges::any_of(slots_, [](const Slot& slot) { return slot.lease().has_value(); }))
      return;
    if ((!leases_.is_running() && !leases_.has_outcomes()) || uplink_.silent_seconds() > kSecondsToDeliver)
      loop_.stop();
  }

  void tick() {
    constexpr int kTicksToDropTransfers = 60;
    uplink_.tend();
    report_deaths();
    leases_.beat();
    if (++ticks_ % kTicksToDropTransfers == 0) cache_.blobs().drop_stalled();
    if (has_worked_ && Clock::now() >= next_trim_) trim_cache();
    leave_if_idle();
  }

  void leave_if_idle() {
    if (!work_.empty()) worked_ = Clock::now();
    if (settings_.idle_seconds == 0 || is_draining_ || seconds_since(worked_) < settings_.idle_seconds ||
        leases_.waiting() > 0)
      return;
    log_line("no work for {}", format_span(settings_.idle_seconds));
    is_draining_ = true;
    leases_.drain();
  }

  // It takes at most a fiftieth of the daemon's time, however many files there are.
  void trim_cache() {
    const auto start = Clock::now();
    auto busy_since = fs::file_time_type::max();
    for (const Slot& slot : slots_) {
      // A file's time may lag behind the clock by a tick of the kernel.
      if (slot.lease()) busy_since = std::min(busy_since, slot.started() - 100ms);
    }
    try {
      cache_.trim(leases_.blobs_in_use(), busy_since);
    } catch (const std::exception& error) {
      log_line("cannot trim the cache: {}", error.what());
    }
    has_worked_ = leases_.is_running() || leases_.has_outcomes();
    next_trim_ = start + 50 * (Clock::now() - start);
  }

  void handle(Assign assign) {
    leases_.handle(std::move(assign));
    may_start_ = has_worked_ = true;
  }

  void handle(const Release& release) {
    leases_.handle(release);
    may_start_ = true;
  }

  void handle(const HeartbeatAck& acknowledged) {
    leases_.handle(acknowledged);
    fetcher_.drop_unanswered();
    may_start_ = true;
  }

  void handle(const Chunk& chunk) { may_start_ |= fetcher_.receive(chunk); }

  void handle(const GetChunk& wanted) {
    const Outcome* outcome = leases_.outcome(wanted.lease);
    if (outcome == nullptr || !std::ranges::binary_search(outputs_of(outcome->answer), wanted.blob)) return;
    try {
      Chunk chunk = read_chunk(wanted, cache_.blobs().path(wanted.blob));
      const bool is_last = chunk.offset + chunk.data.size() >= chunk.total;
      // After a refusal, it is left to the next heartbeat to offer the outcome again.
      if (is_last && refused_.erase(wanted.blob) == 0) delivered_.insert(wanted.lease);
      link_.send(std::move(chunk));
    } catch (const Error& error) {
      leases_.finish(wanted.lease, {explain(error.what())});
    }
  }

  void handle(const Refusal& refusal) {
    if (refusal.kind == RefusalKind::access_denied)
      throw Error("the coordinator refused this worker: {}", one_line(refusal.reason));
    if (fetcher_.refused(refusal)) {
      may_start_ = true;
      return;
    }
    refused_.insert(refusal.blob);
    if (std::exchange(last_refusal_, refusal.reason) != refusal.reason)
      log_line("the coordinator says: {}", refusal.reason);
  }

  template <class NotForWorkers>
  void handle(const NotForWorkers& /*message*/) {}

  void finish(Lease lease, Outcome outcome) {
    if (auto* aborted = std::get_if<Aborted>(&outcome.answer); aborted != nullptr && !aborted->is_misfit()) {
      kill_strays();
      if (const Aborted host = explain(aborted->reason); host.cause == Cause::host_is_unfit) *aborted = host;
      if (!settings_.local) log_line("could not do a job: {}", aborted->reason);
    }
    if (work_.erase(lease) > 0) worked_ = Clock::now();
    leases_.finish(lease, std::move(outcome));
    may_start_ = true;
  }

  void send(Message message) override { link_.send(std::move(message)); }

  bool has_inputs(Lease lease, const Job& job) override { return fetcher_.has_all(lease, inputs_of(job)); }

  void start(Lease lease, const Job& job) override {
    std::ranges::find_if(slots_, [](const Slot& slot) { return !slot.lease(); })->start(lease, job);
    if (!std::holds_alternative<ProbeJob>(job)) work_.insert(lease);
  }

  void stop(Lease lease) override {
    std::ranges::find(slots_, lease, &Slot::lease)->abandon();
    work_.erase(lease);
    kill_strays();
  }

  Aborted explain(const std::string& error) override {
    try {
      check_disk(settings_);
      return {error};
    } catch (const Error& trouble) {
      return {trouble.what(), Cause::host_is_unfit};
    }
  }

  // What a dead runner left behind.
  void kill_strays() const {
    std::vector<pid_t> runners;
    runners.reserve(slots_.size());
    for (const Slot& slot : slots_) runners.push_back(slot.pid());
    kill_children(runners);
    remove_scratch(settings_, runners);
  }

  const WorkerSettings& settings_;
  EventLoop loop_;
  WorkerCache cache_;
  Uplink uplink_;
  Link& link_ = uplink_.link();
  Fetcher fetcher_;
  LeaseTable leases_;
  std::list<Slot> slots_;
  std::set<Lease> delivered_;  // whose outcome's blobs were just sent
  std::set<Lease> work_;       // that run, but for probes
  Clock::time_point worked_ = Clock::now();
  std::set<Digest> refused_;
  std::string last_refusal_;
  std::vector<std::pair<Lease, Outcome>> deaths_;
  Clock::time_point next_trim_;
  std::uint64_t ticks_ = 0;
  bool may_start_ = false;
  bool has_worked_ = true;
  bool is_draining_ = false;
};

}  // namespace

void run_daemon(WorkerSettings settings, const std::function<Destination()>& enrol,
                const std::vector<std::string>& runner_command) {
  DirectoryLock lock(worker_dir(settings.state));
  // An earlier worker that was killed may not have exited yet.
  if (!lock.lock_within(5))
    throw Error("another worker is using {}; give this one its own --state", settings.state.native());
  const Destination destination = enrol();
  if (const auto* credentials = std::get_if<Credentials>(&destination)) settings.name = credentials->name;
  if (!settings.local) log_line("worker {} starts, with {}", settings.name, counted(settings.slots, "slot"));
  remove_scratch(settings);
  adopt_orphans();
  Daemon(settings, destination, runner_command).run();
  remove_scratch(settings);
}

}  // namespace ksweep
