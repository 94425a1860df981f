#include "coordinator/schedule/sweep.h"

#include <algorithm>

#include "common/error.h"
#include "common/key.h"
#include "common/text.h"
#include "coordinator/schedule/case_work.h"
#include "coordinator/schedule/obstacles.h"

namespace ksweep {

Sweep::Sweep(OpenSweep stored, Ledger& ledger, Dispatcher& dispatcher, Compiles& compiles)
    : id_(stored.id),
      terms_(std::move(stored.terms)),
      deadline_(stored.deadline),
      ledger_(ledger),
      dispatcher_(dispatcher),
      window_(id_, std::move(stored.plan), ledger),
      pinning_(id_, terms_.labels, ledger, dispatcher.roster(), dispatcher.closed()),
      builder_(id_, ledger, dispatcher, compiles),
      scanner_(id_, ledger, dispatcher),
      resumed_(stored.done),
      done_(stored.done),
      failed_(stored.failed),
      tallied_(stored.done) {}

void Sweep::describe(Progress& progress) const {
  const Account& account = dispatcher_.backlog().accounts().at(id_);
  progress.resumed = resumed_;
  progress.builds = builder_.requested();
  progress.built = builder_.finished();
  progress.jobs = account.jobs;
  progress.demands = pinning_.demands(open_.size());
  for (const auto& [key, queue] : account.queues) {
    if (!queue.tasks.empty()) progress.demands.push_back({queue.lane->requirement, {}, queue.tasks.size()});
  }
  for (const auto& waits : {window_.waits(), pinning_.waits(), waits_of(account, dispatcher_.roster())}) {
    for (const Wait& wait : waits) {
      if (std::ranges::count(progress.waits, wait) == 0) progress.waits.push_back(wait);
    }
  }
}

bool Sweep::advance() {
  constexpr std::uint64_t kResultsForSlot = 8;
  const std::uint64_t results = std::max(kResultsInWindow, kResultsForSlot * dispatcher_.roster().slots());
  const auto begin = [this](std::size_t strand, std::uint64_t position, Case planned) {
    const auto open = std::make_shared<OpenCase>(strand, position, std::move(planned));
    open_.emplace(position, open);
    start(open);
  };
  const bool has_more = window_.fill(results, begin);
  const bool has_pinned = pinning_.settle();
  builder_.flush();
  tally();
  return has_more || has_pinned;
}

void Sweep::tally() {
  if (std::exchange(tallied_, done_) != done_) ledger_.set_tally(id_, done_, failed_);
}

void Sweep::cut_short(const std::string& reason) {
  tally();
  for (const auto& [position, open] : open_) {
    for (Build& build : open->record.builds) {
      if (!build.descriptor && !build.failure) build.failure = {Status::not_run, reason};
      for (Scanned& scanned : build.scans) {
        if (scanned.failure && scanned.failure->reason.empty()) scanned.failure->reason = reason;
      }
    }
    if (!open->record.failure) open->record.failure = {Status::not_run, reason};
    std::erase_if(open->record.bouts, [](const Bout& bout) { return !bout.ran && !bout.failure; });
    write(*open);
  }
}

void Sweep::pin(const Need& need, const std::function<void(const Capability&)>& use,
                const std::function<void(Failure)>& lacking) {
  pinning_.request(need, [use, lacking](const Capability& capability) {
    if (capability.identity) return use(capability);
    lacking({Status::not_run,
             fmt::format("no worker has {}: {}", ksweep::describe(capability.need), capability.description)});
  });
}

// The program and the launch belong to the open case, which the callbacks keep alive.
void Sweep::build(const Open& open, const Program& program, const Launch& launch, const Need& need,
                  const std::string& name, const std::function<void(Build)>& use) {
  const Digest history = key_of("compile history 1", open->planned.kernel, name, need);
  const auto request = [this, open, &program, &launch, history, use](const Capability& toolchain) {
    if (!host_of(toolchain.need).language) open->pins[toolchain.need] = toolchain;
    builder_.request(
        {toolchain, build_request(program, launch, open->planned.timing), open->planned.timeout_seconds, history},
        [open, &program, &launch, use, toolchain](const Built& built) {
          Build build = built.build;
          if (!build.failure) ksweep::describe(build, built.compiled, program, launch, toolchain);
          use(std::move(build));
        });
  };
  pin(need, request, [use](Failure failure) { use({std::move(failure)}); });
}

void Sweep::start(const Open& open) {
  const Case& planned = open->planned;
  open->record.builds.resize(planned.variants.size());
  for (std::size_t i = 0; i < planned.variants.size(); ++i) build_variant(open, planned.variants[i], i);
  if (planned.until != Stage::compile) {
    if (planned.judge) prepare_judge(open);
    ++open->pending;
    const auto with_device = [this, open](const Capability& device) {
      open->pins[device.need] = open->device = device;
      if (open->planned.is_gated) open->record.device = device.description;
      arrive(open);
    };
    // The lack of a device is the first thing to know.
    pin({std::nullopt, planned.target}, with_device, [this, open](Failure failure) {
      open->record.failure = std::move(failure);
      arrive(open);
    });
  }
  arrive(open);
}

void Sweep::build_variant(const Open& open, const Variant& variant, std::size_t position) {
  ++open->pending;
  // A compile's duration is remembered by this name, which all points have in common.
  const std::string name = position < open->planned.variants.size() ? variant.name : "=";
  build(open, variant.program, variant.launch, toolchain_need(variant.program.language, open->planned.target), name,
        [this, open, position](Build build) {
          open->record.builds[position] = std::move(build);
          scan(open, position);
          arrive(open);
        });
}

void Sweep::scan(const Open& open, std::size_t variant) {
  Build& build = open->record.builds[variant];
  if (!build.descriptor) return;
  build.scans.assign(open->planned.scans.size(), {Failure{}});
  for (std::size_t i = 0; i < build.scans.size(); ++i) {
    ++open->pending;
    scanner_.request({open->planned.scans[i], build.descriptor->object, build.extension},
                     [this, open, &into = build.scans[i]](const Scanned& scanned) {
                       into = scanned;
                       arrive(open);
                     });
  }
}

void Sweep::prepare_judge(const Open& open) {
  const Case& planned = open->planned;
  const Program& program = *planned.judge;
  const Launch& launch = planned.variants.at(planned.baseline).launch;
  const Need need = judge_need(program.language, planned.target);
  ++open->pending;
  if (program.language == Language::numpy) {
    open->judge = {program, {}, launch};
    const auto with_numpy = [this, open](const Capability& numpy) {
      open->pins[numpy.need] = numpy;
      open->record.judge = numpy.identity;
      if (open->planned.judge_uses.empty()) return arrive(open);
      Program with_uses = *open->planned.judge;
      with_uses.flags = open->planned.judge_uses;
      builder_.request({numpy, {std::move(with_uses)}, open->planned.timeout_seconds},
                       [this, open](const Built& built) {
                         open->record.judge_uses_sha256 = built.build.runtime_files;
                         arrive(open);
                       });
    };
    return pin(need, with_numpy, [this, open](Failure failure) { arrive(open, std::move(failure)); });
  }
  build(open, program, launch, need, "", [this, open, &program](const Build& build) {
    if (build.descriptor) {
      open->record.judge = key_of("oracle 1", build.descriptor->object, build.runtime_files);
      open->judge = {
          {.language = program.language, .entry = program.entry}, build.descriptor->object, build.descriptor->launch};
      return arrive(open);
    }
    const Failure cause = build.failure.value_or(Failure{});
    arrive(open, Failure{Status::not_run,
                         fmt::format("the oracle `{}` did not build, so the kernel was not judged: {}", program.entry,
                                     cause.reason),
                         cause.log});
  });
}

void Sweep::arrive(const Open& open, std::optional<Failure> obstacle) {
  if (obstacle && !open->record.failure) open->record.failure = std::move(obstacle);
  if (--open->pending == 0) proceed(open);
}

void Sweep::proceed(const Open& open) {
  CaseRecord& done = open->record;
  if (done.failure) return record(open);
  Allowance allowance{.slots = dispatcher_.roster().slots()};
  if (deadline_ > 0) allowance.spent = now_ > 0 ? 1 - (deadline_ - now_) / terms_.budget_seconds : 0;
  Step step;
  std::vector<HeatJob> jobs;
  try {
    const Standing standing(open->planned, done);
    step = next_step(standing, allowance);
    for (const Bout& bout : step.bouts) jobs.push_back(standing.heat_of(bout));
  } catch (const std::exception& error) {
    done.failure = {Status::not_run, one_line(fmt::format("the case cannot go on: {}", error.what()))};
    return record(open);
  }
  if (step.points.empty() && step.bouts.empty()) return record(open);

  // All that is appended is so before any of it starts, as the callbacks hold references.
  open->pending = 1;
  const std::size_t declared = open->planned.variants.size();
  std::ranges::move(step.points, std::back_inserter(done.points));
  std::ranges::move(step.bouts, std::back_inserter(done.bouts));
  done.builds.resize(declared + done.points.size());
  for (std::size_t i = done.points.size() - step.points.size(); i < done.points.size(); ++i)
    build_variant(open, done.points[i].variant, declared + i);
  for (std::size_t i = 0; i < jobs.size(); ++i) run_bout(open, done.bouts.size() - jobs.size() + i, std::move(jobs[i]));
  arrive(open);
}

void Sweep::run_bout(const Open& open, std::size_t position, HeatJob job) {
  const Case& planned = open->planned;
  Bout& bout = open->record.bouts[position];
  job.device = open->device;
  job.judge = open->judge;
  job.seed = window_.plan().seed;
  const Digest key = bout.heat = heat_key(job);
  if (auto known = ledger_.outcome(id_, key)) {
    bout.ran = heat_file(std::move(*known));
    return;
  }
  ++open->pending;
  auto& sharing = heats_[key];
  sharing.emplace_back(open, position);
  if (sharing.size() > 1) return;

  const auto task = std::make_shared<Task>(Task{id_, std::move(job)});
  for (const auto& [need, pinned] : open->pins) task->pins.push_back(pinned);
  task->key = key_of("heat of sweep 1", id_, key);
  if (bout.purpose == Purpose::main) {
    task->history =
        key_of("heat history 1", planned.model, planned.kernel, planned.scenario, planned.target, bout.until);
  }
  task->done = [this, key](const Task::Result& result) { finish_heat(key, result); };
  dispatcher_.submit(task);
}

void Sweep::finish_heat(const Digest& key, const Task::Result& result) {
  const auto waiting = heats_.extract(key);
  const auto* outcome = std::get_if<Outcome>(&result);
  if (outcome != nullptr) ledger_.add_outcome(id_, key, *outcome);
  for (const auto& [open, position] : waiting.mapped()) {
    Bout& bout = open->record.bouts[position];
    if (outcome != nullptr) {
      bout.ran = heat_file(*outcome);
    } else {
      bout.failure = std::get<Failure>(result);
      bout.heat = {};
    }
    arrive(open);
  }
}

// Returns how many of its results are not ok.
std::uint32_t Sweep::write(OpenCase& open) {
  std::uint32_t failed = 0;
  {
    const Standing standing(open.planned, open.record);
    for (std::uint32_t i = 0; i < standing.size(); ++i) failed += standing.failure(i) && !standing.is_unfit(i) ? 1 : 0;
  }
  fold(open.record, open.planned);
  ledger_.add_case(id_, open.position, open.planned.most_results(), failed, open.record);
  return failed;
}

void Sweep::record(const Open& open) {
  failed_ += write(*open);
  done_ += open->planned.most_results();
  window_.leave(open->strand, open->planned.most_results());
  open_.erase(open->position);
}

}  // namespace ksweep
