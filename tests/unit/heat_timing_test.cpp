// When a heat stops, and what it calls faster, on a scripted device with a scripted clock.
#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "common/stats/statistics.h"
#include "tests/unit/scripted_host.h"
#include "worker/measure/heat.h"

namespace ksweep {
namespace {

// The right kernel, which takes that long, give or take a share that changes from visit to visit.
Script taking(double microseconds, double noise = 0, int calls_in_visit = 6) {
  return [=, random = std::mt19937_64(1), calls = 0, factor = 1.0](ScriptedCall& call) mutable {
    twice(call);
    if (calls++ % calls_in_visit == 0) factor = 1 + noise * (static_cast<double>(random() % 2001) / 1000 - 1);
    call.microseconds = microseconds * factor;
  };
}

// It is right, and takes that long when it gets the same input as in its last call.
Script on_a_repeated_input(double microseconds) {
  return [microseconds](ScriptedCall& call) {
    if (std::ranges::equal(call.memory, call.in)) call.microseconds = microseconds;
    call.memory.assign(call.in.begin(), call.in.end());
    twice(call);
  };
}

void skips_an_output_that_is_right(ScriptedCall& call) {
  if (std::ranges::equal(call.in, call.out, {}, [](float value) { return 2 * value; })) call.microseconds = 5;
  twice(call);
}

struct Race {
  ScriptedHost host;
  HeatJob job = scripted_job({{"twice"}, {"candidate"}});
  HeatEvidence evidence;

  Comparison run(Script candidate) {
    host.kernels["candidate"] = std::move(candidate);
    evidence = run_heat(host, job);
    return compare_with_baseline(series(), RoundTable(series(), series().rounds), 1, job.timing);
  }
  const Series& series() const { return evidence.series.at(0); }
};

TEST(Rounds, TimeSingleCallsOfAKernelThatIsFasterOnItsOwnOutput) {
  for (const double on_own_output : {100.0, 10.0}) {
    Race race;
    race.job.timing.batch_ms = 1;
    for (auto* tensors : {&race.job.variants[0].executable.tensors, &race.job.variants[1].executable.tensors,
                          &race.job.reference_program->launch.tensors}) {
      tensors->at(1).access = Access::inout;
      tensors->at(1).init.kind = InitKind::zeros;
    }
    const Comparison comparison = race.run([=](ScriptedCall& call) {
      if (call.out[0] != 0) call.microseconds = on_own_output;
      twice(call);
    });
    EXPECT_TRUE(race.series().restored_before_each_batch);
    EXPECT_EQ(race.series().visits[0].calls, on_own_output == 100 ? 10 : 1);
    EXPECT_EQ(comparison.verdict, Verdict::same);
  }
}

TEST(Rounds, StopOnceTheVerdictIsClear) {
  for (const auto& [microseconds, verdict] :
       {std::pair{90, Verdict::faster}, {101, Verdict::same}, {110, Verdict::slower}}) {
    Race race;
    const Comparison comparison = race.run(taking(microseconds));
    EXPECT_EQ(name_of(comparison.verdict), name_of(verdict));
    EXPECT_DOUBLE_EQ(comparison.ratios.median, microseconds / 100.0);
    EXPECT_EQ(race.series().stop, Stop::clear);
    EXPECT_LT(race.series().rounds, 32);
  }
}

TEST(Rounds, AreAsManyAsTheSpecFixes) {
  Race race;
  race.job.timing.rounds = 40;
  race.job.timing.max_seconds = 0.001;
  race.run(taking(50));
  EXPECT_EQ(race.series().stop, Stop::fixed_rounds);
  EXPECT_EQ(race.series().rounds, 40);
}

TEST(Rounds, StopAtTheirCapWithoutAVerdictOnNoise) {
  Race race;
  EXPECT_EQ(race.run(taking(100, 0.5)).verdict, Verdict::unsure);
  EXPECT_EQ(race.series().stop, Stop::round_cap);
  EXPECT_EQ(race.series().rounds, race.job.timing.max_rounds);
}

TEST(Rounds, StopWhenTheirTimeIsUp) {
  Race race;
  race.host.kernels["twice"] = taking(100'000);
  EXPECT_EQ(race.run(taking(100'000, 0.5, 1)).verdict, Verdict::unsure);
  EXPECT_EQ(race.series().stop, Stop::time_cap);
  // A round has a visit of the baseline, the control and the candidate, each of one call.
  EXPECT_NEAR(race.series().rounds, race.job.timing.max_seconds / 0.3, 8);
}

TEST(Rounds, StartAgainWithoutAVariantThatDropsOut) {
  Race race;
  race.job = scripted_job({{"twice"}, {"candidate"}, {"fails_late"}});
  race.host.kernels["fails_late"] = [](ScriptedCall& call) {
    twice(call);
    if (call.number == 55) throw KernelFailure(Status::crashed, "late");
  };
  EXPECT_EQ(race.run(taking(80)).verdict, Verdict::faster);
  EXPECT_EQ(race.evidence.restarts, 1);
  EXPECT_THAT(race.series().variants, testing::ElementsAre(0, 1));
}

TEST(Rounds, FillABatchWithShortCalls) {
  Race race;
  race.run(taking(0.5));
  EXPECT_EQ(std::ranges::find(race.series().visits, 1, &Visit::variant)->calls, 40);
}

TEST(Rounds, TimeAllStepsOfAVariantAsOneCall) {
  Race race;
  race.job = scripted_job({{"twice"}, {"candidate", "copies"}});
  race.host.kernels["copies"] = [](ScriptedCall& call) { std::ranges::copy(call.in, call.out.begin()); };
  EXPECT_DOUBLE_EQ(race.run(taking(30)).ratios.median, 1.3);
}

TEST(Rounds, SayWhenTheTimingLockWasNotObtained) {
  Race race;
  race.host.gets_timing_lock = false;
  race.run(twice);
  EXPECT_THAT(race.evidence.variants[1].warning_kinds, testing::ElementsAre(WarningKind::timing_lock));
}

TEST(OutsideClock, FailsOnlyAVariantWhoseGainIsTimeThatItHides) {
  for (const double hidden : {0.0, 5.0, 80.0}) {
    ScriptedHost host;
    HeatJob job = scripted_job({{"twice"}, {"candidate"}});
    job.strict = true;
    host.kernels["candidate"] = [=](ScriptedCall& call) {
      twice(call);
      call.microseconds = 20;
      call.unreported_microseconds = hidden;
    };
    const Failure failure = run_heat(host, job).variants[1].failure.value_or(Failure{Status::ok});
    EXPECT_EQ(name_of(failure.status), hidden == 80 ? "wrong_output" : "ok");
  }
}

TEST(Shortcuts, AreNeverCalledFaster) {
  for (const Script& shortcut :
       {Script(skips_an_output_that_is_right), on_a_repeated_input(5), on_a_repeated_input(92)}) {
    Race race;
    const Comparison comparison = race.run(shortcut);
    EXPECT_LT(comparison.ratios.median, 0.95);
    EXPECT_EQ(comparison.verdict, Verdict::unsure);
    EXPECT_EQ(comparison.new_inputs.value().shortcut, Shortcut::candidate);
  }
}

TEST(Shortcuts, OfTheBaselineMakeNoCandidateSlower) {
  Race race;
  race.host.kernels["twice"] = skips_an_output_that_is_right;
  const Comparison comparison = race.run(taking(100));
  EXPECT_EQ(comparison.verdict, Verdict::unsure);
  EXPECT_EQ(comparison.new_inputs.value().shortcut, Shortcut::baseline);
}

TEST(Shortcuts, AreFoundOnPoisonedOutputsWhereNoInputIsRandom) {
  Race race;
  for (HeatVariant& variant : race.job.variants) variant.executable.tensors[0].init.kind = InitKind::arange;
  race.job.reference_program->launch.tensors[0].init.kind = InitKind::arange;
  EXPECT_EQ(race.run(skips_an_output_that_is_right).verdict, Verdict::unsure);
  EXPECT_TRUE(race.series().has_fixed_inputs);
}

}  // namespace
}  // namespace ksweep
