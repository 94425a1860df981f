#include <CLI/CLI.hpp>

#include "common/process.h"
#include "common/state_dir.h"
#include "common/text.h"
#include "coordinator/cli/commands.h"

namespace ksweep {
namespace {

// Paths are read as strings: CLI11 would end an fs::path at its first space.
CLI::Option* add_path(CLI::App& app, const std::string& name, fs::path& path, const std::string& help) {
  return app.add_option_function<std::string>(
                name, [&path](const std::string& text) { path = text; }, help)
      ->type_name("DIR");
}

template <class Enum, class Into>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Into& into, const std::string& help) {
  const std::vector<std::string> choices(names_in<Enum>().begin(), names_in<Enum>().end());
  return app
      .add_option_function<std::string>(
          name, [&into](const std::string& text) { into = enum_named<Enum>(text).value_or(Enum{}); }, help)
      ->check(CLI::IsMember(choices));
}

void add_plan_options(CLI::App& app, PlanOptions& options) {
  const auto set_inventories = [&options](const std::vector<std::string>& names) {
    options.inventories.assign(names.begin(), names.end());
  };
  app.add_option_function<std::vector<std::string>>("inventory", set_inventories, "YAML or JSON files")
      ->required()
      ->type_name("FILE");
  app.add_option("--target", options.targets, "In place of the inventories' targets; repeatable")
      ->allow_extra_args(false)
      ->each(check_target);
  add_choice<Stage>(app, "--until", options.until, "The last stage; by default the inventory's, or `time`");
  app.add_option("--kernel", options.kernels, "Only the kernels that match; repeatable")
      ->allow_extra_args(false)
      ->type_name("GLOB");
  app.add_option("--scenario", options.scenarios, "Only the scenarios that match; repeatable")
      ->allow_extra_args(false)
      ->type_name("GLOB");
  add_path(app, "--spec-dir", options.search.spec_dir, "Where else to look for specs");
  add_path(app, "--source-dir", options.search.source_dir, "Where else to look for a `flat_file`");
}

void add_run_options(CLI::App& app, RunOptions& options) {
  constexpr std::uint64_t kLargestSeed = std::uint64_t{1} << 53;  // that every reader of JSON keeps exact
  const auto for_worker = [&](const std::string& names, const std::string& help) {
    const std::string flag = names.substr(names.find("--")) + "=";
    return app.add_option_function<std::string>(
        names, [&options, flag](const std::string& value) { options.worker_arguments.push_back(flag + value); }, help);
  };
  const auto is_program = [](const std::string& name) {
    return find_program(name).empty() ? "there is no program " + name : "";
  };
  add_plan_options(app, options.plan);
  add_path(app, "--out", options.out, "The report's folder; by default ksweep-reports/ID");
  app.add_option("--seed", options.seed, "Of the inputs; by default 0")
      ->check(CLI::Range(std::uint64_t{0}, kLargestSeed).description(""));
  app.add_flag("--fresh", options.fresh, "Start anew, even if the same sweep was interrupted");
  for_worker("-j,--jobs", "Jobs at a time; by default one for each core")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
  for_worker("--python", "The interpreter for Triton, torch and NumPy")
      ->envname("KSWEEP_PYTHON")
      ->check(is_program)
      ->type_name("PROGRAM");
  for_worker("--cxx", "The C++ compiler; by default $CXX, or c++")->type_name("PROGRAM");
  for_worker("--memory-limit",
             "For each compiler, kernel and oracle, and for a case's tensors; by default 3/4 of the host's")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  app.add_flag_callback(
      "--compile-while-timing", [&options] { options.worker_arguments.emplace_back("--compile-while-timing"); },
      "Go on compiling on the other cores: sooner done, and noisier");
}

int dispatch(int argc, char** argv) {
  CLI::App app("Compiles, validates and times kernels in every scenario of a model.", "ksweep");
  app.set_version_flag("--version", "ksweep " KSWEEP_VERSION);
  app.require_subcommand(0, 1);
  fs::path state = default_state_dir();
  const auto add_state = [&](CLI::App& to) {
    add_path(to, "--state", state, "Where sweeps and caches are kept; by default " + state.native());
  };
  const auto add_command = [&](const std::string& name, const std::string& help) -> CLI::App& {
    CLI::App& command = *app.add_subcommand(name, help);
    add_state(command);
    return command;
  };
  add_state(app);

  PlanOptions plan_options;
  bool as_json = false;
  CLI::App& plan = add_command("plan", "Check and expand inventories; run nothing");
  add_plan_options(plan, plan_options);
  plan.add_flag("--json", as_json, "List every case, with its arguments");

  RunOptions run_options;
  CLI::App& run = add_command("run", "Sweep inventories on this machine");
  add_run_options(run, run_options);

  std::string sweep;
  fs::path out;
  Format format = Format::text;
  CLI::App& report = add_command("report", "Show or write a sweep's report, also while it runs");
  report.add_option("id", sweep, "A sweep's number, or `last`")->required();
  add_path(report, "--out", out, "Write the report's folder");
  add_choice<Format>(report, "--format", format, "What goes to stdout; by default `text`");

  fs::path audited;
  CLI::App& audit = add_command("audit", "Check a report against its own evidence");
  add_path(audit, "report", audited, "A report's folder, or its report.json")->required();

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitOk : kExitUsage;
  } catch (const Error& error) {
    throw UsageError("{}", error.what());
  }
  run_options.state = state;
  if (plan.parsed()) return plan_command(plan_options, as_json);
  if (run.parsed()) return run_command(run_options);
  if (report.parsed()) return report_command(state, sweep, out, format);
  if (audit.parsed()) return audit_command(audited);
  std::fputs(app.help().c_str(), stderr);
  return kExitUsage;
}

}  // namespace
}  // namespace ksweep

int main(int argc, char** argv) {
  try {
    return ksweep::dispatch(argc, argv);
  } catch (const ksweep::BadInput& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return ksweep::kExitUsage;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ksweep: %s\n", error.what());
    return dynamic_cast<const ksweep::UsageError*>(&error) != nullptr ? ksweep::kExitUsage : ksweep::kExitUnusable;
  }
}
