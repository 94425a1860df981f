#include "common/input/settings_file.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/input/fields.h"

namespace ksweep {
namespace {

constexpr std::int64_t kSettingsVersion = 1;

std::vector<std::string> values_of(const Node& node) {
  std::vector<std::string> values;
  if (node.kind == Node::Kind::map) {
    for (const auto& [key, value] : node.children) values.push_back(key->text + "=" + text_of(*value));
  } else {
    for (const Node* item : items_of(node)) values.push_back(text_of(*item));
  }
  return values;
}

}  // namespace

void read_settings_file(const fs::path& file, const std::vector<std::string>& options,
                        const std::function<void(const std::string&, const std::vector<std::string>&)>& apply) {
  Problems problems;
  const Place start = problems.start_of(file);
  Document document(start, problems);
  problems.attempt(start, [&] {
    parse_yaml(read_input_file(file), document);
    if (document.root() == nullptr) return;
    for (const Node::Child& entry : entries_of(*document.root())) {
      problems.attempt(entry.key->place, [&] {
        std::string name = entry.key->text;
        std::ranges::replace(name, '_', '-');
        if (name == "schema-version") {
          if (integer_in(*entry.value, 1, INT32_MAX) != kSettingsVersion) throw Error("this file needs a newer ksweep");
        } else if (std::ranges::count(options, name) == 0) {
          throw Error("unknown setting `{}`{}", one_line(entry.key->text),
                      suggestion(name, std::vector<std::string_view>(options.begin(), options.end())));
        } else if (entry.value->kind != Node::Kind::null) {
          apply(name, values_of(*entry.value));
        }
      });
    }
  });
  problems.throw_if_any();
}

}  // namespace ksweep
