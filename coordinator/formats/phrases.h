// Pieces of text that several formats share.
#pragma once

#include "coordinator/results/report.h"

namespace ksweep {

constexpr std::string_view kElsewhere = "in report.json";

// "Sweep 3: 4 results of 2 pairs, 1 not ok".
std::string describe_outcome(const Report& head);
// "; the values of 2 results were compared with nothing", if there are any such.
std::string describe_unchecked(const Report& head);

std::string format_time(double microseconds);
// Empty without a number.
std::string format_number(std::optional<double> number, int decimals);
std::string format_interval(const std::optional<Interval>& interval);
// Appends the cells for its ratio, interval and verdict.
void append_comparison(std::vector<std::string>& cells, const ComparisonRow& row);

// `A=1 B=4`.
std::string format_params(const std::vector<Binding>& params);

// What a reader of the result must know besides its status, in sentences.
std::vector<std::string> remarks_on(const ResultRow& row);

}  // namespace ksweep
