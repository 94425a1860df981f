#include "coordinator/formats/table.h"

#include <fmt/core.h>

#include <algorithm>

namespace ksweep {

void Table::add(std::vector<std::string> row) {
  if (rows_.size() > kMostRows) {
    ++left_out_;
  } else {
    rows_.push_back(std::move(row));
  }
}

std::string Table::text(std::string_view elsewhere) const {
  auto rows = rows_;
  for (std::size_t i = rows[0].size(); i-- > 0;) {
    if (!rows[0][i].ends_with('?')) continue;
    rows[0][i].pop_back();
    if (std::any_of(rows.begin() + 1, rows.end(), [&](const auto& row) { return i < row.size() && !row[i].empty(); }))
      continue;
    for (auto& row : rows) {
      if (i < row.size()) row.erase(row.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }
  std::vector<bool> to_the_right;
  for (std::string& heading : rows[0]) {
    to_the_right.push_back(heading.starts_with('>'));
    if (to_the_right.back()) heading.erase(0, 1);
  }
  std::vector<std::size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max<std::size_t>(widths[i],
                                        std::ranges::count_if(row[i], [](char byte) { return (byte & 0xc0) != 0x80; }));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += to_the_right[i] ? fmt::format("  {:>{}}", row[i], widths[i]) : fmt::format("  {:<{}}", row[i], widths[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  if (left_out_ > 0) text += fmt::format("  ... and {} more {}\n", left_out_, elsewhere);
  return text;
}

}  // namespace ksweep
