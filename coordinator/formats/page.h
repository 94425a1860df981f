// Pages that need nothing beside them. Their script gets its data as JSON and puts it in as text, never as markup.
#pragma once

#include "common/base/files.h"
#include "coordinator/results/report.h"

namespace ksweep {

// `scripts` are files of coordinator/web, and `data` is JSON.
std::string page_of(std::initializer_list<std::string_view> scripts, const std::string& data);

// Gives a log by its path in the report's folder, or throws.
using ReadLog = std::function<std::string(const std::string&)>;
ReadLog logs_in(const fs::path& folder);

std::string report_page(const Report& excerpt, const ReadLog& read_log);

// It polls `status.json`, beside it.
std::string fleet_page();

}  // namespace ksweep
