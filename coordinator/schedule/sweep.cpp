#include "coordinator/schedule/sweep.h"

#include "common/error.h"
#include "coordinator/schedule/case_work.h"

namespace ksweep {

Sweep::Sweep(SweepId id, Plan plan, Ledger& ledger, Dispatcher& dispatcher, Compiles& compiles)
    : plan_(std::move(plan)),
      ledger_(ledger),
      dispatcher_(dispatcher),
      builder_(id, ledger, dispatcher, compiles),
      progress_{.sweep = id, .total = plan_.results},
      recorded_(plan_.cases) {
  for (const CaseTally& tally : ledger.finished_cases(id)) {
    recorded_.at(tally.position) = true;
    progress_.done += tally.results;
    progress_.failed += tally.failed;
  }
  progress_.resumed = progress_.done;
  for (const Capability& pinned : ledger.pins(id)) pins_[pinned.need].set(pinned);
}

Progress Sweep::progress() const {
  Progress progress = progress_;
  progress.builds = builder_.requested();
  progress.built = builder_.finished();
  return progress;
}

void Sweep::advance() {
  while (open_results_ < kResultsInWindow && next_batch_ < plan_.batches.size()) {
    for (Case& planned : ledger_.batch(plan_.batches[next_batch_++]).cases) {
      const std::uint64_t position = next_position_++;
      if (!recorded_.at(position)) start(std::make_shared<OpenCase>(position, std::move(planned)));
    }
  }
  builder_.flush();
  if (open_results_ > 0 || progress_.state != SweepState::running) return;
  progress_.state = SweepState::finished;
  ledger_.finish_sweep(progress_.sweep);
}

void Sweep::pin(const Need& need, const std::function<void(const Capability&)>& use,
                const std::function<void(Failure)>& lacking) {
  Once<Capability>& pinned = pins_[need];
  const bool is_first = pinned.then([use, lacking](const Capability& capability) {
    if (capability.identity) return use(capability);
    const Need& unmet = capability.need;
    lacking({Status::not_run,
             unmet.language ? fmt::format("no worker has {} for {}: {}", name_of(*unmet.language), unmet.target,
                                          capability.description)
                            : fmt::format("no worker has a device for {}: {}", unmet.target, capability.description)});
  });
  if (!is_first) return;
  dispatcher_.find(need, [this, &pinned](const Capability& capability) {
    if (capability.identity) ledger_.add_pin(progress_.sweep, capability);
    pinned.set(capability);
  });
}

// The program and the launch belong to the open case, which the callbacks keep alive.
void Sweep::build(const Open& open, const Program& program, const Launch& launch, const std::string& target,
                  const std::function<void(Build)>& use) {
  const auto request = [this, open, &program, &launch, use](const Capability& toolchain) {
    builder_.request(toolchain, build_request(program, launch, open->planned.timing), open->planned.timeout_seconds,
                     [open, &program, &launch, use, toolchain](const Built& built) {
                       Build build = built.build;
                       if (!build.failure) describe(build, built.compiled, program, launch, toolchain);
                       use(std::move(build));
                     });
  };
  pin({program.language, std::string(architecture_of(target))}, request,
      [use](Failure failure) { use({std::move(failure)}); });
}

void Sweep::start(const Open& open) {
  const Case& planned = open->planned;
  open_results_ += planned.variants.size();
  open->record.builds.resize(planned.variants.size());
  for (std::size_t i = 0; i < planned.variants.size(); ++i) {
    ++open->pending;
    build(open, planned.variants[i].program, planned.variants[i].launch, planned.target, [this, open, i](Build build) {
      open->record.builds[i] = std::move(build);
      arrive(open);
    });
  }
  if (planned.until == Stage::compile) return arrive(open);
  const auto with_device = [this, open](const Capability& device) {
    open->pins.push_back(device);
    if (const auto& judge = open->planned.judge) return prepare_judge(open, *judge);
    arrive(open);
  };
  pin({std::nullopt, planned.target}, with_device, [this, open](Failure failure) { arrive(open, std::move(failure)); });
}

void Sweep::prepare_judge(const Open& open, const Program& program) {
  const Launch& launch = open->planned.variants.at(open->planned.baseline).launch;
  if (program.language == Language::numpy) {
    open->judge = {program, {}, launch};
    const auto with_numpy = [this, open](const Capability& numpy) {
      open->pins.push_back(numpy);
      arrive(open);
    };
    return pin({Language::numpy, "cpu"}, with_numpy,
               [this, open](Failure failure) { arrive(open, std::move(failure)); });
  }
  build(open, program, launch, "cpu", [this, open, &program](const Build& build) {
    if (build.descriptor) {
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
  if (obstacle) open->record.failure = std::move(obstacle);
  if (--open->pending > 0) return;
  if (open->planned.until == Stage::compile || open->record.failure) return record(open, nullptr);
  run_heat(open);
}

void Sweep::run_heat(const Open& open) {
  HeatJob job = heat_of(open->planned, open->record.builds);
  if (job.entrants.empty()) return record(open, nullptr);
  job.device = open->pins.at(0);
  job.judge = open->judge;
  job.seed = plan_.seed;
  const Digest key = open->record.heat = heat_key(job);
  if (const auto known = ledger_.heat(progress_.sweep, key))
    return record(open, &std::get<HeatEvidence>(known->answer));
  std::vector<Open>& sharing = heats_[key];
  sharing.push_back(open);
  if (sharing.size() > 1) return;

  dispatcher_.submit({std::move(job), open->pins, [this, key](const Task::Result& result) {
                        const auto waiting = heats_.extract(key);
                        if (const auto* failure = std::get_if<Failure>(&result)) {
                          for (const Open& one : waiting.mapped()) {
                            one->record.failure = *failure;
                            one->record.heat = {};
                            record(one, nullptr);
                          }
                          return;
                        }
                        const auto& [outcome, host] = std::get<1>(result);
                        ledger_.add_host(progress_.sweep, host);
                        ledger_.add_heat(progress_.sweep, key, outcome);
                        for (const Open& one : waiting.mapped()) record(one, &std::get<HeatEvidence>(outcome.answer));
                      }});
}

void Sweep::record(const Open& open, const HeatEvidence* evidence) {
  CaseTally tally{open->position, static_cast<std::uint32_t>(open->planned.variants.size())};
  for (std::size_t i = 0; i < tally.results; ++i)
    tally.failed += failure_of(open->planned, open->record, evidence, i) ? 1 : 0;
  ledger_.add_case(progress_.sweep, tally, open->record);
  open_results_ -= tally.results;
  progress_.done += tally.results;
  progress_.failed += tally.failed;
}

}  // namespace ksweep
