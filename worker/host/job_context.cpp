#include "worker/host/job_context.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "common/base/state_dir.h"
#include "worker/host/environment.h"
#include "worker/host/machine.h"
#include "worker/host/python_tools.h"
#include "worker/host/sandbox.h"

namespace ksweep {
namespace {

fs::path scratch_dir(const WorkerSettings& settings) { return worker_dir(settings.state) / "scratch"; }

std::uint64_t anonymous_bytes(pid_t pid) {
  std::uint64_t all = 0;
  std::uint64_t resident = 0;
  std::uint64_t of_files = 0;
  std::ifstream(fmt::format("/proc/{}/statm", pid)) >> all >> resident >> of_files;
  return (resident - of_files) * getpagesize();
}

}  // namespace

fs::path worker_blob_dir(const WorkerSettings& settings) { return worker_dir(settings.state) / "blobs"; }
fs::path worker_memo_dir(const WorkerSettings& settings) { return worker_dir(settings.state) / "memos"; }

void remove_scratch(const WorkerSettings& settings, std::span<const pid_t> spared) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(scratch_dir(settings), ignored)) {
    const auto owns = [&](pid_t runner) { return entry.path().filename() == std::to_string(runner); };
    if (std::ranges::none_of(spared, owns)) fs::remove_all(entry, ignored);
  }
}

// By all contexts of a runner.
struct JobContext::Shared {
  explicit Shared(const WorkerSettings& of_worker)
      : settings(of_worker), blobs(worker_blob_dir(of_worker), /*durable=*/false), memos(worker_memo_dir(of_worker)) {}

  WorkerSettings settings;
  BlobStore blobs;
  MemoCache memos;
  std::vector<std::uint32_t> cores = allowed_cores();
  std::optional<Sandbox> sandbox;
  double waiting_seconds = 0;
};

JobContext::JobContext(const WorkerSettings& settings)
    : settings_(settings),
      scratch_(make_private_directory(scratch_dir(settings) / std::to_string(getpid()))),
      shared_(std::make_shared<Shared>(settings)) {}

JobContext::JobContext(WorkerSettings settings, const fs::path& parent_folder, std::shared_ptr<Shared> shared)
    : settings_(std::move(settings)), scratch_(parent_folder), shared_(std::move(shared)) {}

JobContext::~JobContext() = default;

BlobStore& JobContext::blobs() { return shared_->blobs; }
MemoCache& JobContext::memos() { return shared_->memos; }
const std::vector<std::uint32_t>& JobContext::cores() const { return shared_->cores; }
void JobContext::add_waiting(double seconds) { shared_->waiting_seconds += seconds; }
double JobContext::take_waiting() { return std::exchange(shared_->waiting_seconds, 0); }

JobContext& JobContext::with_toolchain(const std::string& name) {
  if (name.empty()) return *this;
  if (const auto known = toolchains_.find(name); known != toolchains_.end()) return *known->second;
  if (runner_ != this) return *toolchains_.emplace(name, runner_->with_toolchain(name).beside(sandbox_)).first->second;
  if (std::ranges::count(settings_.toolchains, name, &NamedProgram::toolchain) == 0)
    throw Error("it was not started with `--toolchain {}=PROGRAM`", name);
  WorkerSettings changed = settings_;
  for (const auto& [toolchain, kind, command] : settings_.toolchains) {
    if (toolchain != name) continue;
    switch (kind) {
      case ProgramKind::cxx: changed.cxx = command; break;
      case ProgramKind::python: changed.python = command; break;
      case ProgramKind::nvcc: changed.nvcc = command; break;
    }
  }
  return *toolchains_.emplace(name, new JobContext(std::move(changed), scratch(), shared_)).first->second;
}

std::shared_ptr<JobContext> JobContext::beside(const Sandbox* sandbox) {
  std::shared_ptr<JobContext> made(new JobContext(settings_, runner_->scratch(), shared_));
  made->runner_ = runner_;
  made->sandbox_ = sandbox;
  return made;
}

std::shared_ptr<JobContext> JobContext::confined() {
  return beside(shared_->sandbox ? &*shared_->sandbox : &shared_->sandbox.emplace(shared_->settings));
}

std::shared_ptr<JobContext> JobContext::confined_for(const Digest& code) {
  constexpr std::uint64_t kMostIdleBytes = std::uint64_t{512} << 20;
  constexpr std::size_t kMostKept = 16;
  if (code == Digest{}) {
    kept_.clear();
    return confined();
  }
  auto own = std::ranges::find(kept_, code, [](const auto& entry) { return entry.first; });
  if (own == kept_.end()) own = kept_.emplace(own, code, confined());
  std::rotate(kept_.begin(), own, own + 1);
  std::uint64_t idle_bytes = 0;
  for (std::size_t i = 1; i < kept_.size(); ++i) {
    for (const pid_t pid : kept_[i].second->helper_pids()) idle_bytes += anonymous_bytes(pid);
    if (idle_bytes > kMostIdleBytes || i == kMostKept) kept_.resize(i);
  }
  return kept_.front().second;
}

std::shared_ptr<JobContext> JobContext::apart() {
  return is_confined() ? confined() : std::shared_ptr<JobContext>(std::shared_ptr<void>(), this);
}

std::shared_ptr<JobContext> JobContext::with_opencl_environment(std::vector<std::string> variables) {
  std::shared_ptr<JobContext> made = beside(sandbox_);
  made->settings_.opencl_environment = std::move(variables);
  return made;
}

ProcessOptions JobContext::for_users_code(ProcessOptions options) {
  if (!is_confined()) return options;
  if (!options.body) {
    if (!options.environment) options.environment = user_environment();
    options.environment = overridden(*options.environment, Sandbox::variables(scratch()));
  }
  options.confine = [this] { sandbox_->enter(scratch(), readable_); };
  options.find_excess = sandbox_->bounds_of(scratch());
  return options;
}

void JobContext::let_read(const std::vector<fs::path>& files) {
  if (is_confined()) readable_.insert(readable_.end(), files.begin(), files.end());
}

Helper& JobContext::warm_python(const std::string& tool) {
  auto& helper = helpers_["warm " + tool];
  if (!helper) helper = std::make_unique<Helper>(python_tool(tool, settings_, scratch()));
  return *helper;
}

void JobContext::expect_forks_of(const std::string& tool) { runner_->warm_python(tool).spawn(); }

Helper& JobContext::python(const std::string& tool) {
  auto& helper = helpers_[tool];
  const bool stays_warm = !is_confined() && (tool == "triton" || tool == "interpreter");
  if (!helper)
    helper = std::make_unique<Helper>(stays_warm ? python_tool(tool, settings_, scratch()) : python_fork(tool));
  return *helper;
}

Helper JobContext::python_fork(const std::string& tool, Helper* parent) {
  constexpr double kSeconds = 60;
  const auto fork = [this, tool, parent](const ChildEnds& ends) {
    Helper& forking = parent != nullptr ? *parent : runner_->warm_python(tool);
    std::vector<int> files = {ends.channel, ends.output, ends.files};
    Json request = {{"channel", ends.channel}, {"output", ends.output}, {"files", ends.files}, {"sandbox", nullptr}};
    Fd ruleset;
    if (is_confined() && parent == nullptr) {
      ruleset = sandbox_->ruleset(scratch(), {python_tools_in(runner_->scratch())});
      request["sandbox"] = sandbox_->for_python(scratch(), files.emplace_back(ruleset.get()));
    }
    if (const auto reply = forking.call("fork", request, kSeconds, files); !reply.error.empty())
      throw Error("cannot start a Python process: {}", reply.error);
    return forking.pid();
  };
  return {"Python", {.fork_elsewhere = fork, .find_excess = is_confined() ? sandbox_->bounds_of(scratch()) : nullptr}};
}

Helper& JobContext::helper(const std::string& name, const std::function<void()>& body, std::uint64_t memory_limit) {
  const auto with_variables = [this, body] {
    adopt_environment(overridden(overridden(current_environment(), settings_.opencl_environment),
                                 is_confined() ? Sandbox::variables(scratch()) : Environment()));
    body();
  };
  auto& helper = helpers_[name];
  if (!helper) {
    helper = std::make_unique<Helper>(
        name, for_users_code({.body = with_variables, .directory = scratch(), .memory_limit = memory_limit}));
  }
  return *helper;
}

std::vector<pid_t> JobContext::helper_pids() const {
  std::vector<pid_t> pids;
  pids.reserve(helpers_.size());
  for (const auto& [tool, helper] : helpers_) pids.push_back(helper->pid());
  for (const auto& [name, context] : toolchains_) std::ranges::copy(context->helper_pids(), std::back_inserter(pids));
  for (const auto& [code, context] : kept_) std::ranges::copy(context->helper_pids(), std::back_inserter(pids));
  return pids;
}

}  // namespace ksweep
