#include "common/base/key.h"

namespace ksweep {

void append_to_key(std::string& key, std::string_view text) {
  append_to_key(key, std::uint64_t{text.size()});
  key += text;
}

}  // namespace ksweep
