#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ksweep {

// Text in aligned columns. A column whose heading starts with `>` is aligned to the right. One whose heading
// ends in `?` is left out if it is empty.
class Table {
 public:
  static constexpr std::size_t kMostRows = 200;

  explicit Table(std::vector<std::string> headings) : rows_{std::move(headings)} {}

  // Past kMostRows, rows are only counted.
  void add(std::vector<std::string> row);
  // Indented, and ending in a line that says how many more rows are `elsewhere`.
  std::string text(std::string_view elsewhere) const;

 private:
  std::vector<std::vector<std::string>> rows_;
  std::size_t left_out_ = 0;
};

}  // namespace ksweep
