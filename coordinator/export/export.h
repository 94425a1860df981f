// The forms in which a report is printed. docs/exports.md describes them.
#pragma once

#include <memory>

#include "common/files.h"
#include "coordinator/report/sink.h"
#include "coordinator/store/archive.h"
#include "coordinator/web/page.h"

namespace ksweep {

KSWEEP_ENUM(Format, text, json, best, csv, markdown, junit, gbench, t4, html)

// It writes when it finishes. `folder` is where the report is, if anywhere.
std::unique_ptr<Sink> make_export(Format format, const Write& write, const fs::path& folder, const ReadLog& read_log);

// Also writes the report's folder, unless that is empty. Returns the head.
Json export_sweep(Archive& archive, const Snapshot& snapshot, Format format, const Write& write,
                  const fs::path& folder = {});

std::unique_ptr<Sink> csv_export(const Write& write);
std::unique_ptr<Sink> junit_export(const Write& write);
std::unique_ptr<Sink> gbench_export(const Write& write);
std::unique_ptr<Sink> t4_export(const Write& write);
std::string markdown_of(const Json& excerpt);

// Null if the result has no such comparison.
const Json* comparison_of(const CaseRows& rows, const Json& result, const std::string& mode, bool is_to_previous);

}  // namespace ksweep
