#include "coordinator/cluster/slurm_queue.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "common/base/error.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace ksweep {
namespace {

std::string output_of(std::vector<std::string> command) {
  constexpr double kSecondsToAnswer = 120;
  const std::string program = command.at(0);
  // These variables would hide some of the jobs.
  std::vector<std::string> environment = current_environment();
  std::erase_if(environment,
                [](const std::string& entry) { return entry.starts_with("SQUEUE_") || entry.starts_with("SCANCEL_"); });
  Process process({.command = std::move(command), .environment = environment});
  if (process.finish(kSecondsToAnswer)) return process.take_output();
  throw Error("{} {}: {}", program, process.timed_out() ? "did not answer" : "failed", one_line(process.take_output()));
}

// The job that a line starts with, or 0, as in a warning.
std::uint64_t job_in(std::string_view line) {
  std::uint64_t job = 0;
  std::from_chars(line.data(), line.data() + line.size(), job);
  return job;
}

std::string for_shell(const std::string& text) { return "'" + replaced(text, "'", R"('\'')") + "'"; }

// The option that sends Slurm's other commands to the cluster that sbatch uses, if that is not the local one.
std::optional<std::string> cluster_option(const std::vector<std::string>& sbatch) {
  const char* by_default = std::getenv("SBATCH_CLUSTERS");
  std::string cluster = by_default != nullptr ? by_default : "";
  for (std::size_t i = 0; i < sbatch.size(); ++i) {
    const std::string& word = sbatch[i];
    const bool is_long = word.starts_with("--cluster") && !word.starts_with("--cluster-");
    if (!is_long && !word.starts_with("-M")) continue;
    const std::size_t value = is_long ? std::min(word.find('='), word.size()) + 1 : 2;
    cluster = value < word.size() ? word.substr(value) : i + 1 < sbatch.size() ? sbatch[++i] : "";
  }
  if (cluster == "all" || cluster.find(',') != std::string::npos)
    throw UsageError("the jobs of several clusters may have the same ids; run one `ksweep slurm` for each of `{}`",
                     cluster);
  return cluster.empty() ? std::nullopt : std::optional("--clusters=" + cluster);
}

}  // namespace

// A federation marks a job REVOKED where it was submitted while a sibling cluster runs it, so that is no end.
bool QueuedJob::has_ended() const {
  constexpr std::array kEnds = {"BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE", "FAILED",
                                "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"};
  return std::ranges::count(kEnds, state) > 0;
}

SlurmQueue::SlurmQueue(const SlurmOptions& options, const fs::path& coordinator)
    : options_(options),
      coordinator_(coordinator),
      cluster_(cluster_option(options.sbatch)),
      job_name_(
          fmt::format("{}-{:.6}", options.name, sha256(host_name() + fs::canonical(coordinator).native()).hex())) {}

std::string SlurmQueue::ask_cluster(std::vector<std::string> command) const {
  if (cluster_) command.insert(command.begin() + 1, *cluster_);
  return output_of(std::move(command));
}

std::map<std::uint64_t, QueuedJob> SlurmQueue::jobs() const {
  const std::string output = ask_cluster(
      {"squeue", "--me", "--all", "--noheader", "--states=all", "--name=" + job_name_, "--format=%i|%T|%r"});
  std::map<std::uint64_t, QueuedJob> jobs;
  for (const std::string_view line : split(output, "\n")) {
    const auto cells = split(line, "|");
    if (job_in(line) == 0 || cells.size() < 3 || (cells[1] == "REVOKED" && jobs.contains(job_in(line)))) continue;
    jobs[job_in(line)] = {std::string(cells[1]), std::string(cells[2])};
  }
  return jobs;
}

// Only the job's owner and Slurm's administrators can read a script, and `export` starts no process.
std::string SlurmQueue::script(const std::string& token) const {
  std::vector<std::string> words = {options_.worker, "--temporary-state",
                                    fmt::format("--exit-when-idle={}", options_.idle_seconds)};
  if (!options_.worker_config.empty()) words.push_back("--config=" + options_.worker_config.native());
  for (const std::string& label : options_.labels) words.push_back("--label=" + label);
  std::ranges::transform(words, words.begin(), for_shell);
  return fmt::format(
      "#!/bin/sh\nexport KSWEEP_JOIN={}\nexec {} --name={}\"$SLURM_JOB_ID\" --jobs=\"$SLURM_CPUS_ON_NODE\"\n",
      for_shell(token), fmt::join(words, " "), for_shell(worker_prefix()));
}

std::uint64_t SlurmQueue::submit(const std::string& token) const {
  const TempDir folder(coordinator_);
  const fs::path file = folder.path() / "job.sh";
  write_secret_file(file, script(token));
  fs::create_directories(options_.logs);
  // The last of two options wins, and the pool depends on these.
  std::vector<std::string> command = {"sbatch"};
  command.insert(command.end(), options_.sbatch.begin(), options_.sbatch.end());
  command.insert(command.end(), {"--parsable", "--nodes=1", "--no-requeue", "--job-name=" + job_name_,
                                 fmt::format("--signal=B:TERM@{}", std::llround(options_.drain_seconds)),
                                 "--output=" + replaced(options_.logs / worker_prefix(), "%", "%%") + "%j.log", file});
  const std::string output = output_of(command);
  for (const std::string_view line : split(output, "\n")) {
    if (job_in(line) != 0) return job_in(line);
  }
  throw Error("sbatch gave no job: {}", one_line(output));
}

void SlurmQueue::cancel(std::uint64_t job, bool only_if_pending) const {
  ask_cluster({"scancel", only_if_pending ? "--state=PENDING" : "--quiet", std::to_string(job)});
}

fs::path SlurmQueue::log_of(std::uint64_t job) const {
  return options_.logs / fmt::format("{}{}.log", worker_prefix(), job);
}

}  // namespace ksweep
