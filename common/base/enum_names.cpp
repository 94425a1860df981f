#include "common/base/enum_names.h"

#include "common/base/text.h"

namespace ksweep {

std::vector<std::string_view> split_names(std::string_view list) {
  std::vector<std::string_view> names = split(list, ", ");
  for (std::string_view& name : names) {
    if (name.ends_with('_')) name.remove_suffix(1);
  }
  return names;
}

}  // namespace ksweep
