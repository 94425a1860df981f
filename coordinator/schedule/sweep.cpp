#include "coordinator/schedule/sweep.h"

#include <algorithm>

#include "common/base/key.h"
#include "common/base/text.h"
#include "common/codec/keys.h"
#include "coordinator/schedule/fit.h"
#include "coordinator/schedule/wait_reasons.h"
#include "coordinator/strategy/next_work.h"

namespace ksweep {
namespace {

// A compile's duration is remembered by its variant's name, and all points have this one in common.
constexpr const char* kPoint = "=";

bool has_init_function(const Variant& variant) {
  return std::ranges::any_of(variant.tensors,
                             [](const Tensor& tensor) { return tensor.init.kind == InitKind::function; });
}

}  // namespace

Sweep::Sweep(OpenSweep stored, SchedulerStore& store, Dispatcher& dispatcher, Compiles& compiles)
    : id_(stored.id),
      options_(std::move(stored.options)),
      deadline_(stored.deadline),
      store_(store),
      dispatcher_(dispatcher),
      window_(id_, std::move(stored.plan), store),
      pinning_(id_, options_.labels, store, dispatcher.registry(), dispatcher.closed()),
      builder_(id_, store, dispatcher, compiles),
      scanner_(id_, store, dispatcher),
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
    if (!queue.tasks.empty()) progress.demands.push_back({queue.worker_class->requirement, {}, queue.tasks.size()});
  }
  for (const auto& waits : {window_.waits(), pinning_.waits(), waits_of(account, dispatcher_.registry())}) {
    for (const Wait& wait : waits) {
      if (std::ranges::count(progress.waits, wait) == 0) progress.waits.push_back(wait);
    }
  }
}

bool Sweep::advance() {
  constexpr std::uint64_t kResultsForSlot = 8;
  const std::uint64_t results = std::max(kResultsInWindow, kResultsForSlot * dispatcher_.registry().slots());
  const auto begin = [this](std::size_t group, std::uint64_t position, Case planned) {
    const auto open = std::make_shared<OpenCase>(group, position, std::move(planned));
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
  if (std::exchange(tallied_, done_) != done_) store_.set_tally(id_, done_, failed_);
}

void Sweep::cut_short(const std::string& reason) {
  tally();
  for (const auto& [position, open] : open_) {
    check_fits(*open);
    for (Build& build : open->record.builds) {
      if (!build.executable && !build.failure) build.failure = {Status::not_run, reason};
      for (StepBuild& step : build.steps) {
        for (Scanned& scanned : step.scans) {
          if (scanned.failure && scanned.failure->reason.empty()) scanned.failure->reason = reason;
        }
      }
    }
    if (!open->record.failure) open->record.failure = {Status::not_run, reason};
    std::erase_if(open->record.heats, [](const CaseHeat& heat) { return !heat.result && !heat.failure; });
    write(*open);
  }
}

void Sweep::pin(const Need& need, const std::function<void(const Capability&)>& use,
                const std::function<void(Failure)>& lacking) {
  pinning_.request(need, [use, lacking](const Capability& capability) {
    if (capability.identity) return use(capability);
    const bool is_gpu = !capability.need.language && !capability.need.target.is_built_in_place() &&
                        !capability.need.target.is_interpreter();
    lacking({Status::not_run, fmt::format("no worker has {}: {}{}", ksweep::describe(capability.need),
                                          capability.description, is_gpu ? "; `--until compile` needs no GPU" : "")});
  });
}

// The variant belongs to the open case, which the callbacks keep alive.
void Sweep::build_step(const Open& open, const Variant& variant, std::size_t step, const Need& need,
                       const std::string& name, const Once<Built>::Use& use) {
  const Digest history = key_of("compile history 2", open->planned.kernel, name, step, need);
  const auto request = [this, open, &variant, step, history, use,
                        is_point = name == kPoint](const Capability& toolchain) {
    if (!host_of(toolchain.need).language) open->pins[toolchain.need] = toolchain;
    const Case& planned = open->planned;
    Builder::Order order{toolchain, build_request(variant, step, planned.timing), planned.compile_timeout(), history};
    if (traits_of(order.request.program.language).sources == SourceKind::python_slice &&
        !planned.target.is_interpreter()) {
      order.stops_at_fit = planned.stops_at_fit;
      if (is_point && !planned.stops_at_fit)
        order.most_shared_bytes = limits_for(planned.target, open->device).shared_bytes;
    }
    order.omits_stages = planned.omits_stages;
    order.is_confined = planned.sandbox;
    builder_.request(std::move(order), use);
  };
  pin(need, request, [use](Failure failure) { use({std::move(failure)}); });
}

void Sweep::start(const Open& open) {
  const Case& planned = open->planned;
  open->record.builds.resize(planned.variants.size());
  for (std::size_t i = 0; i < planned.variants.size(); ++i) {
    open->record.builds[i].steps.resize(planned.variants[i].steps.size());
    if (!needs_tracing(planned.variants[i])) build_variant(open, planned.variants[i], i);
  }
  if (Tracing::is_needed(planned)) open->tracing.emplace(planned, open->record);
  if (planned.until != Stage::compile) {
    if (planned.reference_program) prepare_reference(open);
    if (std::ranges::any_of(planned.variants, has_init_function)) require_numpy(open);
    ++open->pending;
    const auto with_device = [this, open](const Capability& device) {
      open->pins[device.need] = open->device = device;
      if (open->planned.is_gated) open->record.device = device.description;
      end_wait(open);
    };
    // The lack of a device is the first thing to know.
    pin({std::nullopt, planned.target}, with_device, [this, open](Failure failure) {
      open->record.failure = std::move(failure);
      end_wait(open);
    });
  }
  end_wait(open);
}

void Sweep::build_variant(const Open& open, const Variant& variant, std::size_t position) {
  struct Building {
    std::vector<Built> steps;
    std::size_t left = 1;
  };
  open->record.builds[position] = {variant.trace_failure, std::nullopt, std::vector<StepBuild>(variant.steps.size())};
  if (variant.trace_failure) return;
  ++open->pending;
  const auto building = std::make_shared<Building>(std::vector<Built>(variant.steps.size()));
  const auto count_down = [this, open, &variant, position, building] {
    if (--building->left > 0) return;
    open->record.builds[position] = assemble(variant, std::move(building->steps), open->planned.target);
    scan(open, variant, position);
    end_wait(open);
  };
  const std::string name = position < open->planned.variants.size() ? variant.name : kPoint;
  for (std::size_t i = 0; i < variant.steps.size(); ++i) {
    if (variant.steps[i].kind != StepKind::launch) continue;
    ++building->left;
    build_step(open, variant, i, need_of_step(variant.steps[i], open->planned), name,
               [building, i, count_down](const Built& built) {
                 building->steps[i] = built;
                 count_down();
               });
  }
  count_down();
}

void Sweep::trace(const Open& open, const Variant& variant, TraceOptions options, const Once<Built>::Use& use) {
  ++open->pending;
  const auto then = [this, open, use](const Built& built) {
    use(built);
    end_wait(open);
  };
  const auto request = [this, open, then,
                        request = trace_request(variant, std::move(options))](const Capability& toolchain) {
    builder_.request({.toolchain = toolchain,
                      .request = request,
                      .timeout_seconds = open->planned.compile_timeout(),
                      .is_confined = open->planned.sandbox},
                     then);
  };
  pin(toolchain_need(variant.steps[0].program, open->planned.target), request,
      [then](Failure failure) { then({std::move(failure)}); });
}

// Returns false once there is nothing left to trace or build.
bool Sweep::continue_tracing(const Open& open) {
  Tracing& tracing = open->tracing.value();
  const auto due = tracing.due_traces(open->device);
  const std::size_t configs = due.empty() ? tracing.add_configs() : 0;
  if (due.empty() && configs == 0) {
    tracing.replace_unfit_variants();
    open->tracing.reset();
    return false;
  }
  open->pending = 1;
  open->checked_builds = 0;
  for (const auto& [position, options] : due) {
    trace(open, open->planned.variants[position], options, [this, open, position = position](const Built& built) {
      build_variant(open, open->tracing->take(position, built), position);
    });
  }
  for (std::size_t i = 0; i < configs; ++i)
    build_variant(open, open->record.points[i].variant, open->planned.variants.size() + i);
  end_wait(open);
  return true;
}

// Of a tuning space.
void Sweep::build_point(const Open& open, std::size_t point) {
  Variant& variant = open->record.points[point].variant;
  const std::size_t position = open->planned.variants.size() + point;
  if (!variant.calls_python()) return build_variant(open, variant, position);
  open->record.builds[position].steps.resize(variant.steps.size());
  trace(open, variant, trace_options(open->planned, open->device),
        [this, open, &variant, position](const Built& built) {
          variant = traced_variant(variant, built);
          build_variant(open, variant, position);
        });
}

void Sweep::scan(const Open& open, const Variant& variant, std::size_t position) {
  for (StepBuild& step : std::span(open->record.builds[position].steps).subspan(variant.calls_python() ? 1 : 0)) {
    if (!step.object) continue;
    step.scans.assign(open->planned.scans.size(), {Failure{}});
    for (std::size_t i = 0; i < step.scans.size(); ++i) {
      ++open->pending;
      scanner_.request({open->planned.scans[i], step.object, step.extension, open->planned.sandbox},
                       [this, open, &into = step.scans[i]](const Scanned& scanned) {
                         into = scanned;
                         end_wait(open);
                       });
    }
  }
}

void Sweep::require_numpy(const Open& open) {
  ++open->pending;
  const auto with_toolchain = [this, open](const Capability& toolchain) {
    open->pins[toolchain.need] = toolchain;
    end_wait(open);
  };
  pin(reference_need(reference_language_of(".py").value(), open->planned.target), with_toolchain,
      [this, open](Failure failure) { end_wait(open, std::move(failure)); });
}

void Sweep::prepare_reference(const Open& open) {
  const Variant& reference = open->reference = reference_as_variant(open->planned);
  const Program& program = reference.steps[0].program;
  const Need need = reference_need(program.language, open->planned.target);
  ++open->pending;
  if (!traits_of(program.language).writes_kernels) {
    open->reference_program = {program, {}, {reference.steps[0].launch, reference.tensors}};
    const auto with_toolchain = [this, open](const Capability& toolchain) {
      open->pins[toolchain.need] = toolchain;
      open->record.reference_identity = toolchain.identity;
      if (open->planned.reference_uses.empty()) return end_wait(open);
      Program with_uses = *open->planned.reference_program;
      with_uses.flags = open->planned.reference_uses;
      builder_.request({.toolchain = toolchain,
                        .request = {std::move(with_uses)},
                        .timeout_seconds = open->planned.compile_timeout(),
                        .is_confined = open->planned.sandbox},
                       [this, open](const Built& built) {
                         open->record.reference_uses_sha256 = built.build.runtime_files;
                         end_wait(open);
                       });
    };
    return pin(need, with_toolchain, [this, open](Failure failure) { end_wait(open, std::move(failure)); });
  }
  build_step(open, reference, 0, need, "", [this, open, &program, need](const Built& built) {
    const Build build = assemble(open->reference, {built}, need.build_target());
    if (const auto& failure = build.failure) {
      return end_wait(open, Failure{Status::not_run,
                                    fmt::format("the oracle `{}` did not build, so the kernel was not checked: {}",
                                                program.entry, failure->reason),
                                    failure->log});
    }
    const ExecutableStep& step = build.executable->steps[0];
    open->record.reference_identity = key_of("oracle 1", step.object, built.build.runtime_files);
    open->reference_program = {
        {.language = program.language, .entry = program.entry}, step.object, {step.launch, build.executable->tensors}};
    end_wait(open);
  });
}

void Sweep::end_wait(const Open& open, std::optional<Failure> obstacle) {
  if (obstacle && !open->record.failure) open->record.failure = std::move(obstacle);
  if (--open->pending == 0) proceed(open);
}

void Sweep::check_fits(OpenCase& open) {
  const Case& planned = open.planned;
  const bool is_gpu = planned.target.kind() == TargetKind::nvidia || planned.target.kind() == TargetKind::amd;
  const auto limits = is_gpu ? std::optional(limits_for(planned.target, open.device)) : std::nullopt;
  std::optional<Space> space;
  if (planned.tuning && !planned.tuning->point_template.where_built.empty()) space.emplace(planned);
  const std::vector<Variant>& declared = open.record.traced ? open.record.traced->variants : planned.variants;
  for (std::size_t& i = open.checked_builds; i < open.record.builds.size(); ++i) {
    const Point* point = i < declared.size() ? nullptr : &open.record.points[i - declared.size()];
    if (limits) check_fit(point != nullptr ? point->variant : declared[i], *limits, open.record.builds[i]);
    if (point != nullptr && space) check_conditions(*point, *space, open.record.builds[i]);
  }
}

void Sweep::proceed(const Open& open) {
  check_fits(*open);
  if (open->tracing && continue_tracing(open)) return;
  CaseRecord& done = open->record;
  if (done.failure) return record(open);
  TimeBudget budget{.slots = dispatcher_.registry().slots()};
  if (deadline_ > 0) budget.spent = now_ > 0 ? 1 - (deadline_ - now_) / options_.budget_seconds : 0;
  NextWork work;
  std::vector<HeatJob> jobs;
  try {
    const CaseResults results(open->planned, done);
    work = next_work(results, budget);
    for (const CaseHeat& heat : work.heats) jobs.push_back(results.job_of(heat));
  } catch (const std::exception& error) {
    done.failure = {Status::not_run, one_line(fmt::format("the case cannot go on: {}", error.what()))};
    return record(open);
  }
  if (work.points.empty() && work.heats.empty()) return record(open);

  // Everything is appended before any of it starts, since the callbacks hold references into these vectors.
  open->pending = 1;
  const std::size_t declared = open->planned.variants.size();
  std::ranges::move(work.points, std::back_inserter(done.points));
  std::ranges::move(work.heats, std::back_inserter(done.heats));
  done.builds.resize(declared + done.points.size());
  for (std::size_t i = done.points.size() - work.points.size(); i < done.points.size(); ++i) build_point(open, i);
  for (std::size_t i = 0; i < jobs.size(); ++i) run_heat(open, done.heats.size() - jobs.size() + i, std::move(jobs[i]));
  end_wait(open);
}

void Sweep::run_heat(const Open& open, std::size_t position, HeatJob job) {
  const Case& planned = open->planned;
  CaseHeat& heat = open->record.heats[position];
  job.device = open->device;
  job.reference_program = open->reference_program;
  job.seed = window_.plan().seed;
  const Digest key = heat.key = key_of("heat 2", job);
  if (auto known = store_.outcome(id_, key)) {
    heat.result = heat_file(std::move(*known));
    return;
  }
  ++open->pending;
  auto& sharing = heats_[key];
  sharing.emplace_back(open, position);
  if (sharing.size() > 1) return;

  const auto task = std::make_shared<Task>(Task{id_, std::move(job)});
  for (const auto& [need, pinned] : open->pins) task->pins.push_back(pinned);
  task->key = key_of("heat of sweep 1", id_, key);
  if (heat.purpose == Purpose::main) {
    task->history =
        key_of("heat history 1", planned.model, planned.kernel, planned.scenario, planned.target, heat.until);
  }
  task->done = [this, key](Task::Result result) { finish_heat(key, std::move(result)); };
  dispatcher_.submit(task);
}

void Sweep::finish_heat(const Digest& key, Task::Result result) {
  const auto waiting = heats_.extract(key);
  auto* outcome = std::get_if<Outcome>(&result);
  if (outcome != nullptr) store_.add_outcome(id_, key, *outcome);
  for (std::size_t left = waiting.mapped().size(); const auto& [open, position] : waiting.mapped()) {
    CaseHeat& heat = open->record.heats[position];
    if (outcome != nullptr) {
      heat.result = --left == 0 ? heat_file(std::move(*outcome)) : heat_file(*outcome);
    } else {
      heat.failure = std::get<Failure>(result);
      heat.key = {};
    }
    end_wait(open);
  }
}

// Returns how many of its results are not ok.
std::uint32_t Sweep::write(OpenCase& open) {
  std::uint32_t failed = 0;
  std::vector<std::uint32_t> without_stages;
  {
    const CaseResults results(open.planned, open.record);
    for (std::uint32_t i = 0; i < results.size(); ++i) failed += results.failure(i) && !results.is_unfit(i) ? 1 : 0;
    without_stages = results_without_stages(results);
  }
  for (const std::uint32_t i : without_stages) {
    for (StepBuild& step : open.record.builds[i].steps) step.stages.clear();
  }
  fold(open.record, open.planned);
  store_.add_case(id_, open.position, open.planned.most_results(), failed, open.record);
  return failed;
}

void Sweep::record(const Open& open) {
  failed_ += write(*open);
  done_ += open->planned.most_results();
  window_.leave(open->group, open->planned.most_results());
  open_.erase(open->position);
}

}  // namespace ksweep
