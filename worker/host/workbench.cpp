#include "worker/host/workbench.h"

#include "common/state_dir.h"
#include "worker/host/machine.h"
#include "worker/host/python_helper.h"

namespace ksweep {

fs::path worker_blob_dir(const WorkerSettings& settings) { return worker_dir(settings.state) / "blobs"; }
fs::path worker_scratch_dir(const WorkerSettings& settings) { return worker_dir(settings.state) / "scratch"; }

Workbench::Workbench(WorkerSettings settings)
    : settings_(std::move(settings)),
      scratch_(make_private_directory(worker_scratch_dir(settings_))),
      blobs_(worker_blob_dir(settings_), /*durable=*/false),
      memos_(worker_dir(settings_.state) / "memos"),
      cores_(allowed_cores()) {}

Workbench::~Workbench() = default;

PythonHelper& Workbench::python(Language language) {
  auto& helper = helpers_[language];
  if (!helper) helper = std::make_unique<PythonHelper>(std::string(name_of(language)), settings_, scratch());
  return *helper;
}

std::vector<pid_t> Workbench::helper_pids() const {
  std::vector<pid_t> pids;
  pids.reserve(helpers_.size());
  for (const auto& [language, helper] : helpers_) pids.push_back(helper->pid());
  return pids;
}

}  // namespace ksweep
