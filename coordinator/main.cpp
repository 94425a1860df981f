#include <charconv>

#include "common/base/process.h"
#include "common/base/state_dir.h"
#include "common/helper/toolchains.h"
#include "common/input/command_line.h"
#include "coordinator/cli/commands.h"
#include "coordinator/http/http_server.h"

namespace ksweep {
namespace {

template <class Enum, class Into>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Into& into, const std::string& help) {
  const std::vector<std::string> choices(names_in<Enum>().begin(), names_in<Enum>().end());
  return app
      .add_option_function<std::string>(
          name, [&into](const std::string& text) { into = enum_named<Enum>(text).value_or(Enum{}); }, help)
      ->check(CLI::IsMember(choices));
}

CLI::Option* add_count(CLI::App& app, const std::string& name, std::uint64_t& count, std::uint64_t least,
                       const std::string& help) {
  constexpr std::uint64_t kLargest = std::uint64_t{1} << 53;  // that every reader of JSON keeps exact
  return app.add_option(name, count, help)->check(CLI::Range(least, kLargest).description(""))->type_name("N");
}

SweepId parse_sweep(const std::string& text) {
  if (text == "last") return kLastSweep;
  SweepId sweep = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, sweep).ptr != end || sweep == 0 || sweep > INT64_MAX)
    throw UsageError("`{}` is not a sweep's number or `last`", one_line(text));
  return sweep;
}

CLI::Option* add_sweep(CLI::App& app, SweepId& sweep, const std::string& name = "id",
                       const std::string& help = "A sweep's number, or `last`") {
  return app
      .add_option_function<std::string>(
          name, [&sweep](const std::string& text) { sweep = parse_sweep(text); }, help)
      ->type_name("ID");
}

void add_python(CLI::App& app, std::string& python,
                const char* help = "The interpreter that finds and reads Triton kernels, and for `run` builds them") {
  // CLI11 gives a variable's value also to the commands that are not run, and several of them share `python`.
  const auto set = [&app, &python](const std::string& name) { python = app.parsed() ? name : python; };
  app.add_option_function<std::string>("--python", set, help)
      ->envname("KSWEEP_PYTHON")
      ->check([](const std::string& name) { return find_program(name).empty() ? "there is no program " + name : ""; })
      ->type_name("PROGRAM");
}

// A name that could be a sweep's is one; a folder of such a name is written ./7.
bool names_sweep(const std::string& name) {
  return name == "last" || name.find_first_not_of("0123456789") == std::string::npos;
}

void add_filters(CLI::App& app, std::vector<std::string>& kernels, std::vector<std::string>& scenarios) {
  app.add_option("--kernel", kernels, "Only the kernels that match; repeatable")
      ->allow_extra_args(false)
      ->type_name("GLOB");
  app.add_option("--scenario", scenarios, "Only the scenarios that match; repeatable")
      ->allow_extra_args(false)
      ->type_name("GLOB");
}

void add_toolchains(CLI::App& app, std::vector<NamedProgram>& programs) {
  app.add_option_function<std::vector<std::string>>(
         "--toolchain",
         [&programs](const std::vector<std::string>& settings) { programs = parse_toolchains(settings); },
         kToolchainHelp)
      ->allow_extra_args(false)
      ->type_name("NAME=PROGRAM");
}

void add_plan_options(CLI::App& app, PlanOptions& options) {
  const auto set_inventories = [&options](const std::vector<std::string>& names) {
    options.inventories.assign(names.begin(), names.end());
  };
  app.add_option_function<std::vector<std::string>>("inventory", set_inventories, "YAML or JSON files; - is stdin")
      ->type_name("FILE");
  app.add_option("--target", options.targets, "In place of the inventories' targets; repeatable")
      ->allow_extra_args(false)
      ->each(check_target);
  add_choice<Until>(app, "--until", options.until, "The last stage; by default the inventory's, or `time`");
  app.add_option("--set", options.settings, "In place of an inventory's param; repeatable")
      ->allow_extra_args(false)
      ->type_name("NAME=VALUE");
  add_filters(app, options.kernels, options.scenarios);
  app.add_option("--compare-toolchains", options.toolchains.compared,
                 "Build each variant with each of these; the first is the baseline, and `default` is the worker's own")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->type_name("NAME,NAME");
  add_path(app, "--spec-dir", options.search.spec_dir, "Where else to look for specs");
  add_path(app, "--source-dir", options.search.source_dir, "Where else to look for a `flat_file`");
  add_python(app, options.python);
}

void add_sweep_options(CLI::App& app, SubmitOptions& options) {
  add_plan_options(app, options.plan);
  add_count(app, "--seed", options.seed, 0, "Of the inputs; by default 0");
  add_path(app, "--against", options.against, "An earlier report; only new failures and regressions then fail")
      ->type_name("REPORT");
  app.add_flag("--strict", options.plan.strict, "A warning about a kernel's values makes it wrong_output");
  app.add_flag("--sandbox", options.plan.sandbox, "Confine compilers, kernels, oracles and scans");
  app.add_flag("--sanitize", options.plan.sanitize, "Also validate under the sanitizers that the target has");
  app.add_flag("--no-stages", options.plan.omits_stages, "Keep no IR or PTX for `show` and `diff --code`");
  CLI::Option* retry =
      add_sweep(app, options.retry, "--retry", "In place of inventories: what is not ok in that sweep");
  for (const char* other : {"inventory", "--target", "--until", "--set", "--kernel", "--scenario", "--seed",
                            "--against", "--strict", "--sandbox", "--sanitize", "--compare-toolchains", "--no-stages"})
    retry->excludes(other);
  add_path(app, "--out", options.out, "The report's folder; by default ksweep-reports/ID");
  add_duration(app, "--budget", options.sweep.budget_seconds,
               "End after this long, such as 90s or 2h; the rest is not_run")
      ->check([](const std::string& text) { return parse_duration(text) > 0 ? "" : "it must be more than 0"; });
}

constexpr const char* kCxxHelp = "The C++ compiler; by default $CXX, or c++";

CLI::Option* add_for_worker(CLI::App& app, std::vector<std::string>& arguments, const std::string& names,
                            const std::string& help) {
  const std::string flag = names.substr(names.find("--")) + "=";
  return app.add_option_function<std::string>(
      names, [&arguments, flag](const std::string& value) { arguments.push_back(flag + value); }, help);
}

void add_worker_options(CLI::App& app, std::vector<std::string>& arguments) {
  add_for_worker(app, arguments, "-j,--jobs", "Jobs at a time; by default one for each core")
      ->check(CLI::Range(1U, kMostSlots).description(""))
      ->type_name("N");
  add_for_worker(app, arguments, "--cxx", kCxxHelp)->type_name("PROGRAM");
  add_for_worker(app, arguments, "--memory-limit",
                 "For each compiler, kernel and oracle, and for a case's tensors; by default 3/4 of the host's")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  app.add_option_function<std::vector<std::string>>(
         "--sandbox-allow",
         [&arguments](const std::vector<std::string>& folders) {
           for (const std::string& folder : folders) arguments.push_back("--sandbox-allow=" + folder);
         },
         "A further folder that confined code may read; repeatable")
      ->allow_extra_args(false)
      ->check(CLI::ExistingPath.description(""))
      ->type_name("DIR");
  add_for_worker(app, arguments, "--sandbox-disk", "What confined code may write in its folder; by default 16GiB")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  app.add_flag_callback(
      "--compile-while-timing", [&arguments] { arguments.emplace_back("--compile-while-timing"); },
      "Go on compiling on the other cores: sooner done, and noisier");
}

// The subcommands, each with what it does once the command line has been read.
class Commands {
 public:
  Commands() {
    app_.set_version_flag("--version", "ksweep " KSWEEP_VERSION);
    app_.require_subcommand(0, 1);
    add_state(app_);
    add_starting();
    add_following();
    add_comparing();
    add_fleet();
    add_setting_up();
  }

  int run(int argc, char** argv) {
    if (const auto status = parse_command_line(app_, argc, argv)) return *status;
    for (CLI::App* command : app_.get_subcommands()) {
      if (!config_.empty()) apply_settings_file(*command, config_);
      options_.plan.state = state_;
      return actions_.at(command)();
    }
    std::fputs(app_.help().c_str(), stderr);
    return kExitUsage;
  }

 private:
  static constexpr double kDay = 86400;
  static constexpr const char* kLocalHelp = "Read this state folder's own sweeps, even after a login";

  void add_state(CLI::App& to) {
    add_path(to, "--state", state_, "Where sweeps, keys and caches are kept; by default " + state_.native());
  }

  CLI::App& add(const std::string& name, const std::string& help, std::function<int()> action) {
    CLI::App& command = *app_.add_subcommand(name, help)->group(group_);
    actions_[&command] = std::move(action);
    add_state(command);
    return command;
  }

  void add_starting() {
    group_ = "Starting sweeps";
    CLI::App& capture = add("capture", "Record a program's Triton launches as an inventory",
                            [this] { return capture_command(capture_); });
    add_path(capture, "--out", capture_.out, "The inventory's folder")->required();
    capture.add_option("--model", capture_.model, "Its name in reports; by default " + capture_.model)
        ->each(check_name);
    CLI::Option* target =
        capture.add_option("--target", capture_.target, "Stand in for that GPU, as in sm_90 or gfx942");
    capture
        .add_flag("--skip-launches", capture_.skip_launches, "Do not interpret the kernels, so their outputs are wrong")
        ->needs(target);
    capture.add_flag("--force", capture_.force, "Replace an inventory that is there");
    add_python(capture, capture_.python);
    capture.add_option("command", capture_.command, "After --, as in `-- python app.py`")->required();

    add_importing();

    CLI::App& plan = add("plan", "Check and expand inventories; run nothing",
                         [this] { return plan_command(options_.plan, as_json_); });
    add_plan_options(plan, options_.plan);
    plan.get_option("inventory")->required();
    plan.add_flag("--json", as_json_, "List every case, with its arguments");

    CLI::App& run = add("run", "Sweep inventories on this machine",
                        [this] { return run_command(state_, options_, fresh_, worker_arguments_); });
    add_sweep_options(run, options_);
    run.add_flag("--fresh", fresh_, "Start anew, even if the same sweep was interrupted");
    run.add_flag("--bisect", options_.is_bisecting, "Exit as `git bisect run` expects: 0 good, 1 bad, 125 cannot tell")
        ->needs("--against");
    add_worker_options(run, worker_arguments_);
    for (CLI::App* local : {&plan, &run}) add_toolchains(*local, options_.plan.toolchains.known);

    CLI::App& submit =
        add("submit", "Sweep inventories on a fleet", [this] { return submit_command(state_, options_, wait_); });
    add_sweep_options(submit, options_);
    submit.add_flag("--wait", wait_, "Follow the sweep, and write its report; --out implies it");
    submit.add_option("--priority", options_.sweep.priority, "Higher goes first; by default 0")->type_name("N");
    add_labels(submit, "--require", options_.sweep.labels, "Use only workers with this label; repeatable");
  }

  void add_importing() {
    CLI::App& command = add("import", "Write an inventory for KernelBench's or FlashInfer-Bench's files",
                            [this] { return import_command(import_); });
    command.add_option("format", import_.format, "`kernelbench`, or `flashinfer`, which also reads SOL-ExecBench")
        ->check([](const std::string& format) {
          const bool is_known = format == "kernelbench" || format == "flashinfer";
          return is_known ? "" : "expected `kernelbench`, or `flashinfer` for FlashInfer-Bench and SOL-ExecBench";
        })
        ->required();
    command
        .add_option("path", import_.paths,
                    "Problems and then candidates, or definitions, workloads and solutions; or folders")
        ->required()
        ->type_name("PATH");
    add_path(command, "--out", import_.out, "The inventory's folder")->required();
    command.add_option("--set", import_.settings, "In place of a global of a KernelBench problem; repeatable")
        ->allow_extra_args(false)
        ->type_name("NAME=VALUE");
    command
        .add_option("--target", import_.targets,
                    "By default this host's GPU, or else `cpu` and `interpreter`; repeatable")
        ->allow_extra_args(false)
        ->each(check_target);
    command
        .add_option("--size", import_.size, "Of KernelBench's problems; by default `small` unless a target is a GPU")
        ->check(CLI::IsMember({"small", "full"}));
    command.add_flag("--allow-torch", import_.allows_torch, "A candidate need not launch a kernel of its own");
    command.add_flag("--force", import_.force, "Replace an inventory that is there");
    add_python(command, import_.python, "One that has torch");
  }

  void add_following() {
    group_ = "Following sweeps";
    CLI::App& status = add("status", "Show how sweeps stand, and why they wait", [this] {
      return watch_ ? watch_command(state_, sweep_) : status_command(state_, sweep_, as_json_);
    });
    add_sweep(status, sweep_);
    status.add_flag("--json", as_json_, "For programs");
    status.add_flag("--watch", watch_, "Keep showing them, and the workers")->excludes("--json");

    CLI::App& wait =
        add("wait", "Wait for a sweep to end", [this] { return wait_command(state_, sweep_, options_.out); });
    add_sweep(wait, sweep_)->required();
    add_path(wait, "--out", options_.out, "Then write the report's folder");

    add_sweep(
        add("cancel", "Stop a sweep, and keep what it has done", [this] { return cancel_command(state_, sweep_); }),
        sweep_)
        ->required();

    CLI::App& report = add("report", "Show, export or write a sweep's report, also while it runs",
                           [this] { return report_of(name_); });
    report.add_option("id", name_, "A sweep's number, `last`, or a report's folder")->required()->type_name("ID");
    CLI::App& log = add("log", "Show what compilers and kernels printed",
                        [this] { return log_command({state_, sweep_, local_}, globs_); });
    add_sweep(log, sweep_)->required();
    for (CLI::App* reader : {&report, &log}) reader->add_flag("--local", local_, kLocalHelp);
    add_path(report, "--out", options_.out, "Write the report's folder");
    add_choice<Format>(report, "--format", format_, "What goes to stdout; by default `text`");
    log.add_option("result", globs_, "A kernel, then a scenario, then a variant; by default the results that failed")
        ->expected(0, 3)
        ->type_name("GLOB");

    CLI::App& merge = add("merge", "Join reports and survey files into one report",
                          [this] { return merge_command(inputs_, survey_target_, options_.out, format_); });
    merge.add_option("report", inputs_, "Reports' folders, or survey files")->required()->type_name("REPORT");
    add_path(merge, "--out", options_.out, "The merged report's folder, which may be one of them")->required();
    merge.add_option("--target", survey_target_, "Of the survey files that name none")->type_name("TARGET");
    add_choice<Format>(merge, "--format", format_, "What goes to stdout; by default `text`");

    CLI::App& audit =
        add("audit", "Check a report against its own evidence", [this] { return audit_command(options_.out); });
    add_path(audit, "report", options_.out, "A report's folder, or its report.json")->required();
  }

  void add_comparing() {
    group_ = "Comparing reports and their code";
    constexpr const char* kNvdisasmHelp = "One whose Triton has the disassembler for NVIDIA's objects";
    CLI::App& show =
        add("show", "Print a result's IR, PTX or assembly", [this] { return show_command(options_.out, show_); });
    add_path(show, "report", options_.out, "A report's folder")->required();
    show.add_option("result", show_.globs, "A kernel, then perhaps a scenario, then a variant")
        ->expected(1, 3)
        ->required()
        ->type_name("GLOB");
    show.add_option("--target", show_.target, "By default all")->type_name("GLOB");
    add_choice<CodeStage>(show, "--stage", show_.stage, "By default `asm`");
    add_python(show, show_.python, kNvdisasmHelp);

    CLI::App& diff =
        add("diff", "List what changed between two reports or survey files", [this] { return diff_command(diff_); });
    add_path(diff, "old", diff_.before, "A report's folder, its report.json, or a survey file")->required();
    add_path(diff, "new", diff_.after, "The same; without it, the toolchains within the first are compared");
    CLI::Option* code =
        diff.add_option("--code", name_,
                        "Also how the code differs; the lines are of STAGE, or of the first that differs")
            ->expected(0, 1)
            ->default_str("")
            ->type_name("[STAGE]");
    CLI::Option* lines = add_count(diff, "--lines", code_.most_lines, 0,
                                   "Changed lines to show of each object; by default 40, or 400 in a page");
    add_filters(diff, diff_.kernels, diff_.scenarios);
    diff.add_flag("--json", diff_.as_json, "For programs");
    add_path(diff, "--html", diff_.page, "Write a page with the code side by side")
        ->type_name("FILE")
        ->excludes("--json");
    add_python(diff, code_.python, kNvdisasmHelp);
    diff.callback([this, code, lines] {
      constexpr std::uint64_t kLinesInPage = 400;
      if (code->count() + lines->count() == 0 && diff_.page.empty()) return;
      code_.stage = enum_named<CodeStage>(name_);
      if (!name_.empty() && !code_.stage)
        throw UsageError("--code takes ttir, ttgir, llir, ptx or asm, and not `{}`; write it after the reports",
                         one_line(name_));
      if (!diff_.page.empty() && lines->count() == 0) code_.most_lines = kLinesInPage;
      diff_.code = code_;
    });

    CLI::App& history = add("history", "Follow each result through several reports", [this] {
      for (const std::string& name : inputs_) {
        if (std::error_code ignored; names_sweep(name) && fs::exists(fs::path(name) / "report.json", ignored))
          throw UsageError("`{0}` may be a stored sweep or the report in this folder; write ./{0} for the folder",
                           name);
        history_.sources.emplace_back(name, names_sweep(name) ? parse_sweep(name) : 0);
      }
      return history_command({state_, 0, local_}, history_);
    });
    history.add_option("report", inputs_, "Reports' folders, or sweeps' numbers, in any order")
        ->required()
        ->type_name("REPORT");
    add_filters(history, history_.kernels, history_.scenarios);
    history.add_flag("--json", history_.as_json, "For programs");
    add_path(history, "--html", history_.page, "Write a page of plots")->type_name("FILE")->excludes("--json");
    history.add_flag("--local", local_, kLocalHelp);
  }

  void add_fleet() {
    group_ = "Running a fleet";
    CLI::App& serve =
        add("serve", "Be a fleet's coordinator", [this] { return serve_command(state_, listen_, advertise_, http_); });
    add_settings_file(serve, config_);
    serve.add_option("--listen", listen_, "By default " + listen_)->each(parse_address)->type_name("HOST:PORT");
    serve.add_option("--advertise", advertise_, "How others reach it, for tokens; by default what it listens on")
        ->type_name("HOST[:PORT]");

    serve.add_option("--http", http_, "Also serve a read-only page, reports and metrics; by default on 127.0.0.1:7421")
        ->expected(0, 1)
        ->default_str("7421")
        ->each(http_address)
        ->type_name("[HOST:]PORT");
    add_slurm();

    CLI::App& token = add("token", "Make a token that lets a worker or a user join",
                          [this] { return token_command(state_, token_); });
    add_choice<Role>(token, "--role", token_.role, "By default `worker`");
    add_duration(token, "--ttl", token_.ttl_seconds, "How long it can be used; by default 1d");
    add_count(token, "--uses", token_.uses, 1, "How many can join with it; by default any number");

    CLI::App& login =
        add("login", "Join a fleet as a user", [this] { return login_command(state_, token_text_, name_); });
    login.add_option("token", token_text_, "From `ksweep token --role user`; `-` reads it from stdin")->required();
    login.add_option("--name", name_, "By default your account's")->each(check_name);

    add("workers", "List a fleet's workers", [this] {
      return workers_command(state_, as_json_);
    }).add_flag("--json", as_json_, "For programs");
    add("drain", "Have a worker finish its running jobs and leave", [this] { return drain_command(state_, name_); })
        .add_option("name", name_, "A worker")
        ->required();

    CLI::App& revoke =
        add("revoke", "Shut a worker or a user out, at once", [this] { return revoke_command(state_, revoke_); });
    revoke.add_option("name", revoke_.name, "A worker or a user");
    revoke.add_flag("--tokens", revoke_.tokens, "Instead, all tokens so far")->excludes("name");

    CLI::App& gc = add("gc", "Remove old sweeps, and the blobs that nothing uses",
                       [this] { return gc_command(state_, collect_); });
    add_duration(gc, "--older-than", collect_.older_than_seconds, "Sweeps that ended this long ago; by default 30d");
    add_count(gc, "--keep", collect_.keep, 0, "But keep this many of the latest; by default 0");
    gc.add_flag("--dry-run", collect_.dry_run, "Only say how much would go");
  }

  void add_slurm() {
    CLI::App& slurm = add("slurm", "Keep workers allocated through sbatch while work waits",
                          [this] { return slurm_command(state_, slurm_); });
    add_count(slurm, "--max", slurm_.most, 1, "Jobs at a time")->required();
    slurm.add_option("--name", slurm_.name, "Of its jobs, and the start of its workers'; by default " + slurm_.name)
        ->each(check_name);
    add_labels(slurm, "--label", slurm_.labels, "For its workers; repeatable");
    add_duration(slurm, "--idle", slurm_.idle_seconds, "A worker leaves after this long without work; by default 2m");
    add_duration(slurm, "--drain", slurm_.drain_seconds,
                 "A worker drains this long before its time limit; by default 5m");
    add_duration(slurm, "--start-timeout", slurm_.start_seconds, "For a running job's worker to join; by default 5m");
    add_duration(slurm, "--interval", slurm_.interval_seconds, "Between looks at the queue; by default 10s");
    add_path(slurm, "--worker", slurm_.worker, "ksweep-worker on the nodes; by default the one beside ksweep")
        ->type_name("PROGRAM");
    add_path(slurm, "--worker-config", slurm_.worker_config, "The workers' settings, on the nodes")->type_name("FILE");
    add_path(slurm, "--logs", slurm_.logs,
             "For the jobs' output, shared with the nodes; by default " + slurm_.logs.native());
    slurm.add_option("sbatch", slurm_.sbatch, "After --, as in `-- --partition=gpu --gpus=1 --time=2:00:00`");
  }

  void add_setting_up() {
    group_ = "Setting up";
    add_path(add("init", "Write a small inventory to start from", [this] { return init_command(options_.out); }),
             "folder", options_.out, "By default this one");

    CLI::App& doctor = add("doctor", "Say what this host can compile and run", [this] {
      if (!options_.plan.python.empty()) worker_arguments_.push_back("--python=" + options_.plan.python);
      return doctor_command(worker_arguments_, options_.plan.toolchains.known, as_json_);
    });
    add_python(doctor, options_.plan.python);
    add_for_worker(doctor, worker_arguments_, "--cxx", kCxxHelp)->type_name("PROGRAM");
    add_toolchains(doctor, options_.plan.toolchains.known);
    doctor.add_flag("--json", as_json_, "For programs");

    add("completion", "Print completion for bash and zsh: eval \"$(ksweep completion)\"", completion_command)
        .add_option("shell", name_, "The script is the same for both")
        ->check(CLI::IsMember({"bash", "zsh"}));
  }

  int report_of(const std::string& name) const {
    std::error_code ignored;
    if (names_sweep(name) || (name.find('/') == std::string::npos && !fs::exists(name, ignored)))
      return report_command({state_, parse_sweep(name), local_}, options_.out, format_);
    if (!options_.out.empty()) throw UsageError("--out is for a sweep, and {} is a report already", name);
    return export_command(name, format_);
  }

  CLI::App app_{"Compiles, validates and times kernels in every scenario of a model.", "ksweep"};
  std::map<const CLI::App*, std::function<int()>> actions_;
  std::string group_;

  fs::path state_ = default_state_dir();
  fs::path config_;
  CaptureOptions capture_;
  ImportOptions import_;
  SubmitOptions options_;
  ShowOptions show_;
  DiffOptions diff_;
  CodeOptions code_;
  HistoryOptions history_;
  SweepId sweep_ = 0;
  std::vector<std::string> worker_arguments_;
  std::vector<std::string> globs_;
  std::string listen_ = "127.0.0.1:7420";
  std::string advertise_;
  std::string http_;
  std::vector<std::string> inputs_;
  std::string survey_target_;
  SlurmOptions slurm_;
  std::string token_text_;
  std::string name_;
  NewToken token_{.ttl_seconds = kDay};
  Revoke revoke_;
  Collect collect_{.older_than_seconds = 30 * kDay};
  Format format_ = Format::text;
  bool as_json_ = false;
  bool fresh_ = false;
  bool wait_ = false;
  bool watch_ = false;
  bool local_ = false;
};

}  // namespace
}  // namespace ksweep

int main(int argc, char** argv) {
  const int status = ksweep::run_program("ksweep", [&] { return ksweep::Commands().run(argc, argv); });
  // git would take these two for a bad commit, also if the mistake is in the command line itself.
  const bool is_bisecting = std::count(argv, argv + argc, std::string_view("--bisect")) > 0;
  if (is_bisecting && status == ksweep::kExitUsage) return ksweep::kExitSkipCommit;
  return is_bisecting && status == ksweep::kExitUnusable ? ksweep::kExitEndBisection : status;
}
