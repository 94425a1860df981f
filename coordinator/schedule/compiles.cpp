#include "coordinator/schedule/compiles.h"

#include <algorithm>

#include "common/key.h"

namespace ksweep {

Digest Compiles::key_for(const CompileUnit& unit) { return key_of("compile 1", unit); }

void Compiles::request(SweepId sweep, CompileJob job, Once<Outcome>::Use use) {
  const Digest key = key_for(job.unit);
  const auto is_stored = [&](const Digest& blob) { return ledger_.has_blob(blob); };
  if (const auto known = ledger_.compile(key); known && std::ranges::all_of(outputs_of(known->answer), is_stored))
    return use(*known);
  if (!in_flight_[key].then(std::move(use))) return;

  const Capability toolchain = job.toolchain;
  dispatcher_.submit({std::move(job), {toolchain}, [this, sweep, key](Task::Result result) {
                        Outcome outcome;
                        if (auto* failure = std::get_if<Failure>(&result)) {
                          outcome.answer = Compiled{.failure = std::move(*failure)};
                        } else {
                          auto& [answered, host] = std::get<1>(result);
                          outcome = std::move(answered);
                          outcome.sweep = sweep;
                          ledger_.add_host(sweep, host);
                          if (std::get<Compiled>(outcome.answer).repeatable) ledger_.add_compile(key, outcome);
                        }
                        in_flight_.extract(key).mapped().set(std::move(outcome));
                      }});
}

}  // namespace ksweep
