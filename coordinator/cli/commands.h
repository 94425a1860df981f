// Each command returns its exit status, or throws: UsageError for status 2, anything else for 3.
#pragma once

#include "coordinator/client/submission.h"
#include "coordinator/cluster/slurm.h"
#include "coordinator/code/code_change.h"
#include "coordinator/code/show.h"
#include "coordinator/formats/export.h"
#include "coordinator/store/archive.h"

namespace ksweep {

int plan_command(PlanOptions options, bool as_json);

struct CaptureOptions {
  std::vector<std::string> command;
  fs::path out;
  std::string model = "captured";
  std::string python;
  std::string target;  // empty if the program has its own GPU
  bool skip_launches = false;
  bool force = false;
};
int capture_command(const CaptureOptions& options);

struct ImportOptions {
  std::string format;
  std::vector<std::string> paths;
  fs::path out;
  std::vector<std::string> settings;
  std::vector<std::string> targets;
  std::string size;
  std::string python;
  bool allows_torch = false;
  bool force = false;
};
int import_command(const ImportOptions& options);

int run_command(const fs::path& state, SubmitOptions options, bool fresh, std::vector<std::string> worker_arguments);
int submit_command(const fs::path& state, SubmitOptions options, bool wait);

// `sweep` is 0 for a list.
int status_command(const fs::path& state, SweepId sweep, bool as_json);
// Until that sweep has ended, or without one until it is interrupted.
int watch_command(const fs::path& state, SweepId sweep);
int wait_command(const fs::path& state, SweepId sweep, const fs::path& out);
int cancel_command(const fs::path& state, SweepId sweep);

// A sweep to read. With `local`, it is the state folder's own even after a login.
struct SweepSource {
  fs::path state;
  SweepId sweep = 0;
  bool local = false;
};
// Calls `read` with the sweep. A store on this host is read directly, so that no coordinator need run.
int read_sweep(const SweepSource& source, const std::function<int(Archive&, const Snapshot&)>& read);
int report_command(const SweepSource& source, const fs::path& out, Format format);
// Of a report's folder.
int export_command(const fs::path& report, Format format);
int merge_command(const std::vector<std::string>& inputs, const std::string& target, const fs::path& out,
                  Format format);
// `globs` are for the kernel, the scenario and the variant, as far as they go.
int log_command(const SweepSource& source, const std::vector<std::string>& globs);
int audit_command(const fs::path& report);

struct DiffOptions {
  fs::path before;
  fs::path after;                    // empty to compare the toolchains within `before`
  std::vector<std::string> kernels;  // globs
  std::vector<std::string> scenarios;
  std::optional<CodeOptions> code;
  bool as_json = false;
  fs::path page;
};
int diff_command(const DiffOptions& options);
int show_command(const fs::path& report, const ShowOptions& options);

struct HistoryOptions {
  std::vector<std::pair<std::string, SweepId>> sources;  // each as it was named, and its sweep or 0 for a file
  std::vector<std::string> kernels;                      // globs
  std::vector<std::string> scenarios;
  bool as_json = false;
  fs::path page;
};
// `store` says where the sweeps are.
int history_command(SweepSource store, const HistoryOptions& options);

int serve_command(const fs::path& state, const std::string& listen, const std::string& advertise,
                  const std::string& http);
int gc_command(const fs::path& state, const Collect& collect);

int token_command(const fs::path& state, NewToken wanted);
// A `token` of `-` is read from stdin.
int login_command(const fs::path& state, const std::string& token, const std::string& name);
int workers_command(const fs::path& state, bool as_json);
int drain_command(const fs::path& state, const std::string& name);
int revoke_command(const fs::path& state, const Revoke& revoke);

int slurm_command(const fs::path& state, const SlurmOptions& options);

int init_command(const fs::path& folder);
// `worker_arguments` name the default programs.
int doctor_command(std::vector<std::string> worker_arguments, const std::vector<NamedProgram>& toolchains,
                   bool as_json);
int completion_command();

// To stdout. Throws Error if it cannot be written.
inline void print(std::string_view text) { write_all(1, text, "the output"); }

}  // namespace ksweep
