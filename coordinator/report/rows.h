// What the summaries of report.json share.
#pragma once

#include "common/json.h"

namespace ksweep {

constexpr std::string_view kElsewhere = "in report.json";

inline const std::string& text(const Json& row, const char* key) { return row.at(key).get_ref<const std::string&>(); }

std::string format_time(double microseconds);

// `kernel / scenario / variant on target`, without a variant named `default`.
std::string name_of_result(const Json& row);

// The cells for its ratio, interval and verdict.
void append_comparison(std::vector<std::string>& cells, const Json& comparison);

}  // namespace ksweep
