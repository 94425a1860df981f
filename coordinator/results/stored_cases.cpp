#include "coordinator/results/stored_cases.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/codec/wire.h"

namespace ksweep {

std::optional<CaseRow> StoredCases::next_row() {
  if (rows_.empty() && has_more_) {
    std::ranges::move(archive_.cases({snapshot_.sweep.id, snapshot_.horizon, position_}).rows,
                      std::back_inserter(rows_));
    has_more_ = !rows_.empty();
  }
  if (rows_.empty() || rows_.front().position != position_) return std::nullopt;
  CaseRow row = std::move(rows_.front());
  rows_.pop_front();
  return row;
}

std::vector<StoredCase> StoredCases::read_batch(std::size_t batch) {
  std::vector<StoredCase> cases;
  for (Case& planned : decode<CaseBatch>(archive_.blob(snapshot_.sweep.plan.batches.at(batch))).cases) {
    cases.push_back({std::move(planned), next_row()});
    ++position_;
  }
  return cases;
}

CaseEvidence evidence_of(StoredCase stored, SweepId sweep) {
  CaseEvidence evidence{std::move(stored.planned)};
  const std::optional<CaseRow>& row = stored.row;
  if (!row) return evidence;
  try {
    evidence.record = decode<CaseRecord>(row->record);
    for (Build& build : evidence.record->builds) {
      for (StepBuild& step : build.steps) step.compiled_for_sweep &= !row->carried;
    }
    if (evidence.record->only_heat) unfold(*evidence.record, evidence.planned, heat_file(decode<Outcome>(row->heat)));
    for (CaseHeat& heat : evidence.record->heats) {
      if (row->carried && heat.result) heat.result->ended = 0;  // it is no part of this sweep's timeline
    }
  } catch (const std::exception& error) {
    throw Error("the store is damaged: the record of {} / {} in sweep {} cannot be read: {}", evidence.planned.kernel,
                evidence.planned.scenario, sweep, error.what());
  }
  return evidence;
}

}  // namespace ksweep
