// The commands that help on a new host.
#include "common/embedded_files.h"
#include "common/process.h"
#include "common/text.h"
#include "common/wire.h"
#include "coordinator/cli/commands.h"

namespace ksweep {
namespace {

struct Ability {
  const char* name;
  const char* purpose;
  Need need;
};

const std::array<Ability, 11> kAbilities = {{
    {"cpu", "run kernels on the CPU", {std::nullopt, "cpu"}},
    {"cpp", "compile C++ kernels and oracles", {Language::cpp, "cpu"}},
    {"numpy", "run Python oracles", {Language::numpy, "cpu"}},
    {"torch", "compile torch functions", {Language::torch, "cpu"}},
    {"triton-nvidia", "compile Triton for sm_90", {Language::triton, "sm_90"}},
    {"triton-amd", "compile Triton for gfx942", {Language::triton, "gfx942"}},
    {"interpreter", "validate Triton on the CPU", {Language::triton, "interpreter"}},
    {"cuda", "compile CUDA for sm_90", {Language::cuda, "sm_90"}},
    {"hip", "compile HIP for gfx90a", {Language::hip, "gfx90a"}},
    {"opencl", "compile and run OpenCL", {Language::opencl, "opencl"}},
    {"devices", "run kernels on devices", {std::nullopt, kAnyGpu}},
}};

// A worker's own runner is asked, so the answers are those that a sweep would get.
std::vector<Capability> ask_runner(std::vector<std::string> arguments) {
  constexpr double kSecondsToProbe = 300;
  const TempDir state(fs::temp_directory_path());
  arguments.insert(arguments.begin(),
                   {executable_path().parent_path() / "ksweep-worker", "--runner", "--state=" + state.path().native()});
  Process runner({.command = arguments, .parent_death_signal = SIGTERM});
  ProbeJob job;
  for (const Ability& ability : kAbilities) job.needs.push_back(ability.need);
  runner.send(encode(Job(job)));
  const auto frame = runner.receive(kSecondsToProbe);
  if (!frame) throw Error("the worker {}: {}", runner.ending(), one_line(runner.take_output()));
  const Answer answer = decode<Outcome>(*frame).answer;
  if (const auto* aborted = std::get_if<Aborted>(&answer))
    throw Error("this host cannot be a worker: {}", aborted->reason);
  return std::get<Probed>(answer).capabilities;
}

}  // namespace

int init_command(const fs::path& folder) {
  check_output_folder(folder.empty() ? "." : folder, "the inventory");
  for (const auto& [name, text] : starter_files()) {
    if (fs::exists(fs::symlink_status(folder / name)))
      throw UsageError("{} is there already; name another folder", (folder / name).native());
  }
  fs::create_directories(folder / ".");
  for (const auto& [name, text] : starter_files()) {
    write_file(folder / "." / name, text);
    print(fmt::format("Wrote {}\n", (folder / name).native()));
  }
  print(fmt::format("Now: ksweep run {}\n", (folder / "inventory.yaml").native()));
  return kExitOk;
}

int doctor_command(std::vector<std::string> worker_arguments, bool as_json) {
  const std::vector<Capability> found = ask_runner(std::move(worker_arguments));
  Json rows = Json::array();
  std::string can;
  std::string cannot;
  for (std::size_t i = 0; i < kAbilities.size(); ++i) {
    const bool ok = static_cast<bool>(found.at(i).identity);
    rows.push_back({{"name", kAbilities[i].name}, {"ok", ok}, {"description", found[i].description}});
    (ok ? can : cannot) += fmt::format("  {:<33}{}\n", kAbilities[i].purpose, one_line(found[i].description));
  }
  print(as_json ? dump(rows, 2) + '\n' : "This host can\n" + can + (cannot.empty() ? "" : "\nIt cannot\n") + cannot);
  return kExitOk;
}

int completion_command() {
  print(embedded_text(shell_files(), "completion.bash"));
  return kExitOk;
}

}  // namespace ksweep
