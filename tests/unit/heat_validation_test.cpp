// Which status a heat gives to each kind of kernel, on a scripted device.
#include <gmock/gmock.h>

#include <algorithm>
#include <bit>

#include "tests/unit/scripted_host.h"
#include "worker/measure/heat.h"

namespace ksweep {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

// The right kernel, followed by a fault.
Script twice_then(const Script& fault) {
  return [fault](ScriptedCall& call) {
    twice(call);
    fault(call);
  };
}

Script fails_with(Status status) {
  return [status](ScriptedCall&) { throw KernelFailure(status, "the device says so"); };
}

void copies(ScriptedCall& call) { std::ranges::copy(call.in, call.out.begin()); }
void writes_past_the_end(ScriptedCall& call) { *std::to_address(call.out.end()) = 0; }
void changes_its_input(ScriptedCall& call) { call.in[3] = 0; }

void remembers_its_first_answer(ScriptedCall& call) {
  twice(call);
  if (call.memory.empty()) call.memory.assign(call.out.begin(), call.out.end());
  std::ranges::copy(call.memory, call.out.begin());
}

void trusts_its_outputs_first_element(ScriptedCall& call) {
  if (call.out[0] != 2 * call.in[0]) twice(call);
}

void remembers_by_the_sum_of_its_input(ScriptedCall& call) {
  std::uint32_t sum = 0;
  for (const float value : call.in) sum += std::bit_cast<std::uint32_t>(value);
  const auto key = static_cast<float>(sum % 1'000'003);
  if (call.memory.empty() || call.memory.back() != key) {
    twice(call);
    call.memory.assign(call.out.begin(), call.out.end());
    call.memory.push_back(key);
  }
  std::ranges::copy(std::span(call.memory).first(call.out.size()), call.out.begin());
}

Failure failure_of(const HeatEvidence& evidence, std::size_t variant) {
  return evidence.variants.at(variant).failure.value_or(Failure{Status::ok});
}

struct Fault {
  std::string name;
  Script script;
  Status status;
  std::string words;
};

std::vector<Fault> faults() {
  using enum Status;
  return {
      {"IsRight", twice, ok, ""},
      {"IsOffInOneElement", twice_then([](auto& call) { call.out[5] += 1; }), wrong_output, "1 of 64 elements wrong"},
      {"WritesNothing", [](auto&) {}, wrong_output, "never written"},
      {"AddsToItsOutput", [](auto& call) { call.out[0] += call.in[0]; }, wrong_output, "read before it is written"},
      {"ReadsAGuard", twice_then([](auto& call) { call.out[0] += 0 * call.in.data()[-1]; }), wrong_output,
       "guard band"},
      {"WritesPastTheEnd", twice_then(writes_past_the_end), out_of_bounds, "1 element past the end of `y`"},
      {"IsWrongAndWritesPastTheEnd", writes_past_the_end, out_of_bounds, "past the end"},
      {"ChangesItsInput", twice_then(changes_its_input), input_modified, "the input `x`, first at [3]"},
      {"VariesInItsLastBit", twice_then([](auto& call) { call.out[0] *= call.number % 2 == 0 ? 1 : 1.000001F; }),
       nondeterministic, "other bits"},
      {"IsWrongOnItsTenthCall", twice_then([](auto& call) { call.out[0] += call.number == 9 ? 1 : 0; }), wrong_output,
       "on a later call"},
      {"IsWrongOnlyWhileTimed", twice_then([](auto& call) { call.out[0] += call.is_timed ? 1 : 0; }), wrong_output,
       "while being timed"},
      {"RemembersItsFirstAnswer", remembers_its_first_answer, wrong_output, "on fresh inputs"},
      {"TrustsItsOutputsFirstElement", trusts_its_outputs_first_element, wrong_output, "in a few elements"},
      {"RemembersByTheSumOfItsInput", remembers_by_the_sum_of_its_input, wrong_output, "in a few elements"},
      {"Crashes", fails_with(crashed), crashed, "the device says so"},
      {"NeverReturns", fails_with(timed_out), timed_out, "the device says so"},
      {"CannotBeLaunched", fails_with(launch_error), launch_error, "the device says so"},
  };
}

class AKernelThat : public testing::TestWithParam<std::size_t> {};

TEST_P(AKernelThat, GetsItsStatusAndSparesItsNeighbours) {
  const Fault fault = faults()[GetParam()];
  ScriptedHost host;
  host.kernels["tested"] = fault.script;
  const HeatEvidence evidence = run_heat(host, scripted_job({{"twice"}, {"tested"}, {"twice"}}));
  EXPECT_EQ(name_of(failure_of(evidence, 1).status), name_of(fault.status));
  EXPECT_THAT(failure_of(evidence, 1).reason, HasSubstr(fault.words));
  for (const std::size_t neighbour : {0, 2}) {
    EXPECT_EQ(failure_of(evidence, neighbour).reason, "");
    EXPECT_THAT(evidence.variants[neighbour].warnings, testing::IsEmpty());
  }
}

INSTANTIATE_TEST_SUITE_P(Heat, AKernelThat, testing::Range(std::size_t{0}, faults().size()),
                         [](const auto& info) { return faults()[info.param].name; });

TEST(Heat, BlamesNoKernelForAnOracleThatFails) {
  ScriptedHost host;
  host.oracle_fails = true;
  const Failure failure = failure_of(run_heat(host, scripted_job({{"twice"}})), 0);
  EXPECT_EQ(failure.status, Status::not_run);
  EXPECT_THAT(failure.reason, HasSubstr("the oracle `oracle` failed"));
}

TEST(Heat, ChecksNothingAgainstABaselineThatFailed) {
  ScriptedHost host;
  host.kernels["faulty"] = twice_then(writes_past_the_end);
  HeatJob job = scripted_job({{"faulty"}, {"twice"}});
  job.reference = ReferenceKind::baseline;
  job.reference_program.reset();
  const HeatEvidence evidence = run_heat(host, job);
  EXPECT_EQ(failure_of(evidence, 0).status, Status::out_of_bounds);
  EXPECT_EQ(failure_of(evidence, 1).status, Status::not_run);
}

TEST(Heat, LetsACheckDecide) {
  ScriptedHost host;
  host.kernels["copies"] = copies;
  host.kernels["nan"] = twice_then([](auto& call) { call.out[0] = NAN; });
  HeatJob job = scripted_job({{"copies"}, {"nan"}}, Stage::validate);
  job.reference = ReferenceKind::check;
  const HeatEvidence evidence = run_heat(host, job);
  EXPECT_EQ(failure_of(evidence, 0).status, Status::ok);
  EXPECT_EQ(failure_of(evidence, 1).status, Status::wrong_output);
}

TEST(Heat, AsksForTheBaselinesBitsOnlyUnderSameBits) {
  for (const bool same_bits : {false, true}) {
    ScriptedHost host;
    host.kernels["near"] = twice_then([](auto& call) { call.out[0] = std::nextafter(call.out[0], 0.F); });
    HeatJob job = scripted_job({{"twice"}, {"near"}}, Stage::validate);
    job.same_bits = same_bits;
    EXPECT_EQ(failure_of(run_heat(host, job), 1).status, same_bits ? Status::wrong_output : Status::ok);
  }
}

TEST(Heat, WarnsOfANarrowDomainAndFailsItUnderStrict) {
  for (const bool strict : {false, true}) {
    ScriptedHost host;
    host.kernels["clamps"] = twice_then([](auto& call) { call.out[0] = std::min(call.out[0], 50.F); });
    HeatJob job = scripted_job({{"clamps"}}, Stage::validate);
    job.strict = strict;
    const HeatEvidence evidence = run_heat(host, job);
    EXPECT_EQ(failure_of(evidence, 0).status, strict ? Status::wrong_output : Status::ok);
    EXPECT_EQ(std::ranges::count(evidence.variants[0].warning_kinds, WarningKind::other_magnitudes), strict ? 0 : 1);
  }
}

TEST(Heat, WarnsOfAnErrorFarAboveTheBaselines) {
  ScriptedHost host;
  host.kernels["rough"] = twice_then([](auto& call) {
    for (float& value : call.out) value *= 1.00005F;
  });
  const HeatEvidence evidence = run_heat(host, scripted_job({{"twice"}, {"rough"}}, Stage::validate));
  EXPECT_THAT(evidence.variants[0].warning_kinds, testing::IsEmpty());
  EXPECT_THAT(evidence.variants[1].warning_kinds, testing::ElementsAre(WarningKind::large_error));
}

TEST(Heat, WarnsOfAChangedFloatingPointMode) {
  ScriptedHost host;
  host.float_mode_change = "it flushes subnormals";
  EXPECT_THAT(run_heat(host, scripted_job({{"twice"}})).variants[0].warning_kinds,
              testing::ElementsAre(WarningKind::float_mode));
}

TEST(Heat, WarnsOfAReferenceThatDiffersFromItself) {
  ScriptedHost host;
  host.kernels["drifts"] = twice_then([](auto& call) { call.out[0] += call.number; });
  HeatJob job = scripted_job({{"drifts"}}, Stage::validate);
  job.reference = ReferenceKind::baseline;
  job.reference_program.reset();
  job.variants[0].deterministic = false;
  EXPECT_THAT(run_heat(host, job).variants[0].warning_kinds, testing::Contains(WarningKind::unstable_reference));
}

TEST(Heat, FindsAKernelThatIsWrongOnlyOnSeveralThreads) {
  ScriptedHost host;
  host.uses_openmp = true;
  host.kernels["races"] = twice_then([](auto& call) { call.out[0] += call.threads > 1 ? 1 : 0; });
  EXPECT_THAT(failure_of(run_heat(host, scripted_job({{"races"}})), 0).reason, StartsWith("on 2 OpenMP threads"));
}

TEST(LargeInput, IsReadBackNoMoreOftenForMoreRounds) {
  const auto fetched_in = [](std::uint32_t rounds) {
    ScriptedHost host;
    host.is_costly_to_read = true;
    HeatJob job = with_large_input(scripted_job({{"twice"}, {"twice"}}));
    job.timing.rounds = rounds;
    EXPECT_EQ(failure_of(run_heat(host, job), 1).status, Status::ok);
    return host.fetched_bytes;
  };
  EXPECT_EQ(fetched_in(2), fetched_in(40));
}

TEST(LargeInput, ThatIsChangedAtAnyTimeFailsTheCulpritAlone) {
  const std::map<std::string, Script> faults = {
      {"at once", twice_then([](auto& call) { call.in[3] = 7; })},
      {"late, where the others read", twice_then([](auto& call) { call.in[3] += call.number == 60 ? 1 : 0; })},
      {"late, where nobody reads", twice_then([](auto& call) { call.in.data()[999] += call.number == 60 ? 1 : 0; })},
      {"and changed back", twice_then([](auto& call) { call.in.data()[999] *= -1; })}};
  for (const auto& [when, fault] : faults) {
    ScriptedHost host;
    host.is_costly_to_read = true;
    host.kernels["faulty"] = fault;
    const HeatEvidence evidence = run_heat(host, with_large_input(scripted_job({{"twice"}, {"faulty"}, {"twice"}})));
    EXPECT_EQ(failure_of(evidence, 0).status, Status::ok) << when;
    EXPECT_EQ(failure_of(evidence, 1).status, Status::input_modified) << when;
    EXPECT_EQ(failure_of(evidence, 2).status, Status::ok) << when;
  }
}

TEST(LargeInput, ThatMakesAnotherVariantCrashFailsTheCulpritAlone) {
  ScriptedHost host;
  host.is_costly_to_read = true;
  host.kernels["faulty"] = twice_then([](auto& call) { call.in.data()[999] += call.number == 60 ? 1e30F : 0; });
  host.kernels["victim"] = [](ScriptedCall& call) {
    call.in.data()[999] > 1e29F ? fails_with(Status::crashed)(call) : twice(call);
  };
  const HeatEvidence evidence = run_heat(host, with_large_input(scripted_job({{"victim"}, {"faulty"}})));
  EXPECT_EQ(failure_of(evidence, 0).status, Status::ok);
  EXPECT_EQ(failure_of(evidence, 1).status, Status::input_modified);
}

TEST(LargeInput, ThatIsChangedOnlyOnceLetsNoSuspectPass) {
  ScriptedHost host;
  host.is_costly_to_read = true;
  int calls = 0;
  host.kernels["once"] = twice_then([&](auto& call) { call.in.data()[999] += ++calls == 60 ? 1 : 0; });
  const HeatEvidence evidence = run_heat(host, with_large_input(scripted_job({{"twice"}, {"once"}})));
  EXPECT_EQ(failure_of(evidence, 0).status, Status::not_run);
  EXPECT_THAT(failure_of(evidence, 1).reason, StartsWith("one of the case's variants changed the input `x`"));
}

TEST(LargeInput, ThatIsChangedOnlyOnceIsNotExplainedByAnotherVariantsOverrun) {
  ScriptedHost host;
  host.is_costly_to_read = true;
  int calls = 0;
  host.kernels["once"] = twice_then([&](auto& call) { call.in.data()[999] += ++calls == 60 ? 1 : 0; });
  host.kernels["underruns"] = twice_then([](auto& call) { call.in.data()[-1] = 0; });
  const HeatEvidence evidence = run_heat(host, with_large_input(scripted_job({{"twice"}, {"underruns"}, {"once"}})));
  EXPECT_EQ(failure_of(evidence, 1).status, Status::out_of_bounds);
  EXPECT_EQ(failure_of(evidence, 2).status, Status::not_run);
}

TEST(LargeInput, ThatMakesTheHeatRunAgainLosesNoRareFault) {
  for (const Status status : {Status::wrong_output, Status::crashed}) {
    ScriptedHost host;
    host.is_costly_to_read = true;
    int calls = 0;
    host.kernels["rare"] = twice_then([&](ScriptedCall& call) {
      if (++calls != 2) return;
      call.out[0] += 1;
      if (status == Status::crashed) fails_with(status)(call);
    });
    host.kernels["faulty"] = twice_then(
        [&](auto& call) { call.in.data()[999] += call.number == 60 && status == Status::wrong_output ? 1 : 0; });
    const HeatEvidence evidence = run_heat(host, with_large_input(scripted_job({{"twice"}, {"rare"}, {"faulty"}})));
    EXPECT_EQ(failure_of(evidence, 0).status, Status::ok);
    EXPECT_EQ(failure_of(evidence, 1).status, status);
  }
}

TEST(Heat, RefusesACaseBeyondTheMemoryLimit) {
  ScriptedHost host;
  host.memory = 1000;
  EXPECT_THROW(run_heat(host, scripted_job({{"twice"}})), TooLarge);
}

TEST(Heat, NamesTheStepOfAFaultWhereverItIs) {
  const Script copies_too_much = [](ScriptedCall& call) {
    copies(call);
    writes_past_the_end(call);
  };
  for (const Script& fault : {copies_too_much, fails_with(Status::crashed), fails_with(Status::timed_out)}) {
    for (std::size_t step = 1; step < 5; ++step) {
      ScriptedHost host;
      host.kernels["copies"] = copies;
      host.kernels["faulty"] = fault;
      const std::vector<std::string> right = {"twice", "copies", "copies", "copies", "copies"};
      std::vector<std::string> wrong = right;
      wrong[step] = "faulty";
      const HeatEvidence evidence = run_heat(host, scripted_job({right, wrong}, Stage::validate));
      EXPECT_EQ(failure_of(evidence, 0).status, Status::ok);
      EXPECT_THAT(failure_of(evidence, 1).reason, StartsWith(fmt::format("step {} (`faulty`): ", step + 1)));
    }
  }
}

TEST(Heat, NamesNoStepForAFaultThatASingleCallDoesNotShow) {
  ScriptedHost host;
  host.kernels["late"] = [](ScriptedCall& call) { call.number < 5 ? copies(call) : fails_with(Status::crashed)(call); };
  EXPECT_EQ(failure_of(run_heat(host, scripted_job({{"twice", "late"}})), 0).reason,
            "on a later call, the device says so");
}

}  // namespace
}  // namespace ksweep
