// The commands that help on a new host.
#include "common/base/embedded_files.h"
#include "common/base/exit_status.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/codec/stored_json.h"
#include "common/codec/wire.h"
#include "common/helper/toolchains.h"
#include "coordinator/cli/commands.h"

namespace ksweep {
namespace {

// A line of `ksweep doctor`.
struct Ability {
  std::string name;
  bool ok = false;
  std::string description;
  std::string purpose;
};

KSWEEP_JSON(Ability, KSWEEP_KEY("name", name, always), KSWEEP_KEY("ok", ok, always),
            KSWEEP_KEY("description", description, always))

Ability ability_of(const Capability& found) {
  const auto made = [&](std::string name, std::string purpose) {
    return Ability{std::move(name), static_cast<bool>(found.identity), found.description, std::move(purpose)};
  };
  const Target& target = found.need.target;
  if (!found.need.language)
    return target.is_cpu() ? made("cpu", "run kernels on the CPU") : made("devices", "run kernels on devices");
  const LanguageTraits& language = traits_of(*found.need.language);
  std::string name(name_of(*found.need.language));
  if (!language.writes_kernels) return made(name, fmt::format("run {} oracles", split(language.title, " ").at(0)));
  if (language.is_traced)
    return made(name + "-" + std::string(target.vendor()), fmt::format("trace Python functions for {}", target.text()));
  if (target.is_interpreter()) return made("interpreter", fmt::format("validate {} on the CPU", language.title));
  if (language.targets.size() > 1)
    name += target.kind() == TargetKind::nvidia ? "-nvidia"
            : target.kind() == TargetKind::amd  ? "-amd"
                                                : "-" + target.text();
  return made(name, fmt::format("compile {} for {}", language.title, target.text()));
}

std::vector<Need> needs_with(const std::vector<NamedProgram>& toolchains) {
  std::vector<Need> needs = standard_needs();
  for (const NamedProgram& program : toolchains) {
    for (Need need : standard_needs()) {
      need.toolchain = program.toolchain;
      if (need.language && builds(toolchains, need.toolchain, *need.language) && std::ranges::count(needs, need) == 0)
        needs.push_back(need);
    }
  }
  return needs;
}

// A worker's own runner is asked, so the answers are those that a sweep would get.
std::vector<Capability> ask_runner(std::vector<std::string> arguments, std::vector<Need> needs) {
  constexpr double kSecondsToProbe = 300;
  const TempDir state(fs::temp_directory_path());
  arguments.insert(arguments.begin(),
                   {executable_path().parent_path() / "ksweep-worker", "--runner", "--state=" + state.path().native()});
  Process runner({.command = arguments, .parent_death_signal = SIGTERM});
  runner.send(encode(Job(ProbeJob{std::move(needs)})));
  const auto frame = runner.receive(kSecondsToProbe);
  if (!frame) throw Error("the worker {}: {}", runner.ending(), one_line(runner.take_output()));
  const Answer answer = decode<Outcome>(*frame).answer;
  if (const auto* aborted = std::get_if<Aborted>(&answer))
    throw Error("this host cannot be a worker: {}", aborted->reason);
  return std::get<Probed>(answer).capabilities;
}

Ability sandbox_ability() {
  Process worker({.command = {executable_path().parent_path() / "ksweep-worker", "--check-sandbox"}});
  const bool can_confine = worker.finish(60);
  return {"sandbox", can_confine, one_line(worker.take_output()), "confine users' code (--sandbox)"};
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

int doctor_command(std::vector<std::string> worker_arguments, const std::vector<NamedProgram>& toolchains,
                   bool as_json) {
  std::ranges::transform(toolchains, std::back_inserter(worker_arguments), toolchain_option);
  std::vector<Ability> abilities;
  std::string can;
  std::string cannot;
  std::size_t width = 0;
  for (const Capability& found : ask_runner(std::move(worker_arguments), needs_with(toolchains))) {
    Ability& ability = abilities.emplace_back(ability_of(found));
    if (const std::string& toolchain = found.need.toolchain; !toolchain.empty()) {
      ability.name += '@' + toolchain;
      ability.purpose += fmt::format(" with `{}`", toolchain);
    }
    width = std::max(width, ability.purpose.size());
  }
  width = std::max(width, abilities.emplace_back(sandbox_ability()).purpose.size());
  for (const Ability& ability : abilities)
    (ability.ok ? can : cannot) += fmt::format("  {:<{}}  {}\n", ability.purpose, width, one_line(ability.description));
  print(as_json ? json_text(abilities, kIndentAll) + '\n'
                : "This host can\n" + can + (cannot.empty() ? "" : "\nIt cannot\n") + cannot);
  return kExitOk;
}

int completion_command() {
  print(embedded_text(shell_files(), "completion.bash"));
  return kExitOk;
}

}  // namespace ksweep
