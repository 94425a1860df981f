// The forms in which a report is printed. docs/exports.md describes them. A new one is a name in Format, a file in this
// folder, and a line in make_export().
#pragma once

#include "coordinator/formats/page.h"
#include "coordinator/results/sink.h"

namespace ksweep {

KSWEEP_ENUM(Format, text, json, best, triton, csv, markdown, junit, gbench, t4, kernelbench, flashinfer, html)

// The sink writes when it finishes. `folder` is where the report is, if anywhere.
std::unique_ptr<Sink> make_export(Format format, const Write& write, const fs::path& folder, const ReadLog& read_log);

std::unique_ptr<Sink> best_export(const Write& write);
std::unique_ptr<Sink> triton_export(const Write& write);
std::unique_ptr<Sink> csv_export(const Write& write);
std::unique_ptr<Sink> junit_export(const Write& write);
std::unique_ptr<Sink> gbench_export(const Write& write);
std::unique_ptr<Sink> t4_export(const Write& write);
std::unique_ptr<Sink> kernelbench_export(const Write& write);
std::unique_ptr<Sink> flashinfer_export(const Write& write);
std::string markdown_of(const Report& excerpt);

// Null if the result has no such comparison.
const ComparisonRow* comparison_of(const CaseRows& rows, const ResultRow& result, Mode mode, bool is_to_previous);

}  // namespace ksweep
