#include "worker/host/job_context.h"

#include <unistd.h>

#include <algorithm>

#include "common/base/state_dir.h"
#include "worker/host/machine.h"
#include "worker/host/python_tools.h"

namespace ksweep {
namespace {

fs::path scratch_dir(const WorkerSettings& settings) { return worker_dir(settings.state) / "scratch"; }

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

JobContext::JobContext(const WorkerSettings& settings)
    : JobContext(settings, make_private_directory(scratch_dir(settings) / std::to_string(getpid())), allowed_cores()) {}

JobContext::JobContext(WorkerSettings settings, const fs::path& scratch, std::vector<std::uint32_t> cores)
    : settings_(std::move(settings)),
      scratch_(scratch),
      blobs_(worker_blob_dir(settings_), /*durable=*/false),
      memos_(worker_memo_dir(settings_)),
      cores_(std::move(cores)) {}

JobContext::~JobContext() = default;

JobContext& JobContext::with_toolchain(const std::string& name) {
  if (name.empty()) return *this;
  if (const auto known = toolchains_.find(name); known != toolchains_.end()) return *known->second;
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
  toolchains_[name].reset(new JobContext(std::move(changed), scratch(), cores_));
  return *toolchains_[name];
}

Helper& JobContext::python(const std::string& tool) {
  auto& helper = helpers_[tool];
  if (!helper) helper = std::make_unique<Helper>(python_tool(tool, settings_, scratch()));
  return *helper;
}

Helper& JobContext::helper(const std::string& name, const std::function<void()>& body, std::uint64_t memory_limit) {
  auto& helper = helpers_[name];
  if (!helper)
    helper = std::make_unique<Helper>(
        name, ProcessOptions{.body = body, .directory = scratch(), .memory_limit = memory_limit});
  return *helper;
}

std::vector<pid_t> JobContext::helper_pids() const {
  std::vector<pid_t> pids;
  pids.reserve(helpers_.size());
  for (const auto& [tool, helper] : helpers_) pids.push_back(helper->pid());
  for (const auto& [name, context] : toolchains_) std::ranges::copy(context->helper_pids(), std::back_inserter(pids));
  return pids;
}

}  // namespace ksweep
