#include "coordinator/cluster/slurm.h"

#include <algorithm>
#include <cmath>

#include "common/base/event_loop.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/state_dir.h"
#include "common/base/text.h"
#include "common/net/client.h"
#include "coordinator/cluster/pool_fit.h"
#include "coordinator/cluster/slurm_queue.h"

namespace ksweep {
namespace {

constexpr int kFailuresToPause = 3;
constexpr double kIntervalsPaused = 90;
constexpr double kTokenSeconds = 7 * 86400;

class SlurmPool {
 public:
  SlurmPool(const fs::path& coordinator, const SlurmOptions& options)
      : coordinator_(coordinator),
        options_(options),
        queue_(options, coordinator),
        fit_(options.labels.empty() && !options.worker_config.empty() ? std::nullopt : std::optional(options.labels)) {}

  // Jobs are listed first, so that the worker of one that has ended is among the members if it ever joined.
  void look() {
    const auto queued = queue_.jobs();
    Client client(coordinator_);
    std::map<std::string, WorkerStatus> members;
    std::vector<WorkerStatus> ours;
    for (WorkerStatus& worker : client.ask<Workers>(AskWorkers{}).workers) {
      if (!is_ours(worker.profile.host.worker)) continue;
      ours.push_back(worker);
      members[ours.back().profile.host.worker] = std::move(worker);
    }
    const bool one_is_idle = std::ranges::count(ours, WorkerState::idle, &WorkerStatus::state) > 0;
    fit_.learn(std::move(ours), unix_seconds());

    for (const auto& [id, job] : queued) {
      if (!job.has_ended()) jobs_.try_emplace(id);
    }
    for (auto at = jobs_.begin(); at != jobs_.end();) {
      const auto job = queued.find(at->first);
      const auto member = members.extract(queue_.worker_prefix() + std::to_string(at->first));
      if (job != queued.end() && !job->second.has_ended()) {
        follow(at->first, at->second, job->second, member ? &member.mapped() : nullptr);
        ++at;
        continue;
      }
      conclude(at->first, at->second, job != queued.end() ? job->second.state : "gone", !member.empty());
      at = jobs_.erase(at);
    }
    // A worker's key is of no use once its Slurm job has ended.
    for (const auto& [name, worker] : members) {
      if (worker.state == WorkerState::offline || worker.state == WorkerState::silent)
        client.ask<Workers>(Revoke{name});
    }

    const std::uint64_t wanted = fit_.workers_wanted(client.ask<Sweeps>(AskSweeps{}).sweeps);
    if (wanted == 0) {
      cancel_pending();
    } else if (!one_is_idle) {
      grow(client, wanted);
    }
  }

  void cancel_pending() {
    for (auto& [id, job] : jobs_) {
      if (job.running_since || std::exchange(job.is_given_up, true)) continue;
      queue_.cancel(id, /*only_if_pending=*/true);
      log_line("job {} is no longer needed", id);
    }
  }

 private:
  struct Allocation {
    std::optional<Clock::time_point> running_since;
    bool has_worked = false;
    bool is_given_up = false;
    std::string trouble;
    std::string waits_for;
  };

  bool is_ours(std::string_view name) const {
    const std::string prefix = queue_.worker_prefix();
    return name.starts_with(prefix) && name.size() > prefix.size() &&
           name.find_first_not_of("0123456789", prefix.size()) == std::string_view::npos;
  }

  void follow(std::uint64_t id, Allocation& job, const QueuedJob& queued, const WorkerStatus* worker) {
    if (queued.is_pending() && queued.reason != "None" && std::exchange(job.waits_for, queued.reason) != queued.reason)
      log_line("job {} waits: {}", id, queued.reason);
    if (queued.state == "RUNNING" && !job.running_since) job.running_since = Clock::now();
    if (worker != nullptr && worker->state == WorkerState::suspended) {
      job.trouble = "was suspended: " + worker->reason;
    } else if (worker != nullptr && worker->state != WorkerState::offline) {
      job.trouble.clear();
      if (std::exchange(job.has_worked, true)) return;
      log_line("job {} runs {}", id, worker->profile.host.worker);
      failures_ = 0;
      paused_at_.reset();
    } else if (!job.has_worked && job.trouble.empty() && job.running_since &&
               seconds_since(*job.running_since) > options_.start_seconds) {
      queue_.cancel(id, /*only_if_pending=*/false);
      job.trouble = "did not join within " + format_span(options_.start_seconds);
    }
  }

  void conclude(std::uint64_t id, const Allocation& job, const std::string& state, bool has_joined) {
    if (job.trouble.empty() && (job.has_worked || job.is_given_up || (has_joined && state == "COMPLETED")))
      return log_line("job {} has ended: {}", id, state);
    fail(fmt::format("the worker of job {} {}; {}", id,
                     job.trouble.empty() ? "did not start (" + state + ")" : job.trouble, last_words(id)));
  }

  std::string last_words(std::uint64_t id) const {
    constexpr std::uint64_t kTail = 4096;
    const fs::path log = queue_.log_of(id);
    if (!fs::exists(log)) return fmt::format("there is no {}: can the nodes write there?", log.native());
    const std::string tail = read_file(log, kTail, std::max(fs::file_size(log), kTail) - kTail);
    auto lines = split(tail, "\n");
    std::erase_if(lines, [](std::string_view line) {
      return line.find("*** JOB") != std::string_view::npos || line.starts_with("Run with --help");
    });
    return lines.empty() ? log.native() + " is empty" : fmt::format("{} ends: {}", log.native(), lines.back());
  }

  void fail(const std::string& cause) {
    if (++failures_ < kFailuresToPause || is_paused()) return log_line("{}", cause);
    paused_at_ = Clock::now();
    log_line("paused for {} after {} failures to start; the last: {}",
             format_span(kIntervalsPaused * options_.interval_seconds), failures_, cause);
  }

  bool is_paused() const {
    return paused_at_ && seconds_since(*paused_at_) < kIntervalsPaused * options_.interval_seconds;
  }

  // It at most doubles at each look, and after a failure tries one at a time, so that a mistake costs few jobs.
  void grow(Client& client, std::uint64_t wanted) {
    const std::uint64_t coming =
        std::ranges::count_if(jobs_, [](const auto& entry) { return !entry.second.has_worked; });
    if (failures_ > 0) wanted = 1;
    const std::uint64_t size =
        std::min({options_.most, jobs_.size() - coming + wanted, std::max<std::uint64_t>(2 * jobs_.size(), 2)});
    while (jobs_.size() < size && !is_paused()) {
      const Digest secret = random_digest();
      const auto endpoint =
          client.ask<Endpoint>(NewToken{token_hash(public_key_of(secret)), Role::worker, kTokenSeconds, 1});
      if (endpoint.address.starts_with("127.") && !std::exchange(has_warned_, true))
        log_line("only this host can reach {}; for other nodes, use `ksweep serve --listen 0.0.0.0:7420`",
                 endpoint.address);
      try {
        const std::uint64_t id = queue_.submit(format_token({endpoint, secret, Role::worker}));
        jobs_.try_emplace(id);
        log_line("job {} is submitted", id);
      } catch (const Error& error) {
        return fail(error.what());
      }
    }
  }

  fs::path coordinator_;
  const SlurmOptions& options_;
  SlurmQueue queue_;
  PoolFit fit_;
  std::map<std::uint64_t, Allocation> jobs_;
  int failures_ = 0;  // since a worker last started
  std::optional<Clock::time_point> paused_at_;
  bool has_warned_ = false;
};

void check_pool(const SlurmOptions& options) {
  constexpr double kLongestWarning = 65535;
  if (options.interval_seconds < 0.1) throw UsageError("--interval must be at least 100ms");
  if (options.idle_seconds < 2 * options.interval_seconds)
    throw UsageError("--idle must be at least twice --interval, so that each worker is seen");
  if (options.drain_seconds > kLongestWarning) throw UsageError("Slurm allows a --drain of at most 18h");
  if (options.name.find(',') != std::string::npos) throw UsageError("squeue cannot find a --name with a comma");
  if (find_program("sbatch").empty())
    throw UsageError("there is no `sbatch`; run this on a host that can submit to Slurm");
  check_output_folder(options.logs, "the jobs' output");
}

}  // namespace

void keep_slurm_pool(const fs::path& coordinator, SlurmOptions options) {
  if (options.worker.empty()) options.worker = executable_path().parent_path() / "ksweep-worker";
  options.logs = fs::absolute(options.logs);
  check_pool(options);
  DirectoryLock lock(coordinator, ("slurm-" + sha256(options.name).hex().substr(0, 16)).c_str());
  if (!lock.try_lock()) throw UsageError("a pool named {} is kept already; give this one another --name", options.name);

  SlurmPool pool(coordinator, options);
  EventLoop loop;
  std::string trouble;
  const auto look = [&] {
    try {
      pool.look();
      trouble.clear();
    } catch (const Error& error) {
      if (std::exchange(trouble, error.what()) != error.what()) log_line("{}; still trying", trouble);
    }
  };
  const EventLoop::Handle handles[] = {
      loop.on_signal(SIGTERM, [&] { loop.stop(); }), loop.on_signal(SIGINT, [&] { loop.stop(); }),
      loop.every(std::chrono::milliseconds(std::llround(options.interval_seconds * 1e3)), look)};
  log_line("keeping up to {} while work waits", counted(options.most, "worker"));
  pool.look();
  loop.run();
  pool.cancel_pending();
  log_line("stopped; workers that run leave when they are idle");
}

}  // namespace ksweep
