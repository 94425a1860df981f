#pragma once

#include "common/codec/json_type.h"
#include "coordinator/formats/spool.h"

namespace ksweep {

// The layout of report.json: indented, with each result and comparison on one line.
constexpr JsonLayout kReportLayout{.indented = 2};

// Writes a document in which one top-level list is empty, with the spool's items in that list. Returns the rest of the
// document, from the end of that list on.
std::string_view write_through_list(std::string_view document, std::string_view key, const Spool& items,
                                    const Write& write);

class ReportJson final : public Sink {
 public:
  explicit ReportJson(Write write) : write_(std::move(write)) {}
  void add(const CaseRows& rows) override;
  void finish(const Report& head) override;

 private:
  Write write_;
  Spool results_;
  Spool comparisons_;
  Spool tuning_;
  std::string line_;
};

}  // namespace ksweep
