#include "common/model/expression.h"

#include <array>

#include "tests/fuzz/fuzz.h"

void ksweep::fuzz(std::string_view input) {
  const Expression expression(input);
  const std::vector<std::string> names = expression.names();
  const std::array<Value, 7> values = {INT64_MIN, INT64_MAX,   std::int64_t{-1},  1e308,
                                       true,      DType::fp16, std::string("cpu")};
  expression.evaluate([&](const std::string& name) {
    require(std::ranges::count(names, name) == 1);
    return values[static_cast<unsigned char>(name[0]) % values.size()];
  });
}
