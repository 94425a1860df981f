// What the readers of report.json share.
#pragma once

#include <span>

#include "common/json.h"

namespace ksweep {

constexpr std::string_view kElsewhere = "in report.json";

// The keys that name a case, and a result.
inline constexpr std::array kCaseKeys = {"model", "spec", "kernel", "scenario", "target"};
inline constexpr std::array kResultKeys = {"model", "spec", "kernel", "scenario", "target", "variant"};

// Null where there is none.
const Json& member(const Json& row, const char* key);
// Empty where it is null.
const std::string& text(const Json& row, const char* key);

Json picked(const Json& row, std::span<const char* const> keys);
// The same for rows that have the same texts under the keys.
std::string key_from(const Json& row, std::span<const char* const> keys);

inline bool is_ok(const Json& result) { return result.at("ok").get<bool>(); }
inline bool has_failed(const Json& result) { return !is_ok(result) && text(result, "status") != "not_run"; }
// Whether it is ok although its values were compared with nothing: it did not run, or it is its own reference.
inline bool is_unchecked(const Json& result) { return is_ok(result) && member(result, "validation").is_null(); }
// Whether one of the two kernels owes its speed to repeated inputs.
inline bool has_shortcut(const Json& comparison) {
  return !member(member(comparison, "new_inputs"), "shortcut").is_null();
}
inline bool is_regression(const Json& comparison) {
  return text(comparison, "baseline") == "previous" && text(comparison, "verdict") == "slower";
}

// Those that it was timed in. The first is the one that stands for it.
std::vector<std::string> modes_of(const Json& result);

// "Sweep 3: 4 results of 2 pairs, 1 not ok".
std::string describe_outcome(const Json& head);
// "; the values of 2 results were compared with nothing", if there are any such.
std::string describe_unchecked(const Json& head);
// "Sweep 3 (unfinished)", "Merge of 2 sources".
std::string name_of_report(const Json& head);

std::string format_time(double microseconds);

// `kernel / scenario / variant on target`, without a variant named `default`. Also of a comparison.
std::string name_of_result(const Json& row);

// The cells for its ratio, interval and verdict.
void append_comparison(std::vector<std::string>& cells, const Json& comparison);

}  // namespace ksweep
