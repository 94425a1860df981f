// report.json's text: indented, with each result and comparison on one line.
#pragma once

#include "coordinator/report/spool.h"

namespace ksweep {

std::string format_report(const Json& report);

class ReportJson final : public Sink {
 public:
  explicit ReportJson(Write write) : write_(std::move(write)) {}
  void add(const CaseRows& rows) override;
  void finish(const Json& head) override;

 private:
  Write write_;
  std::map<std::string, Spool> lists_;
};

}  // namespace ksweep
