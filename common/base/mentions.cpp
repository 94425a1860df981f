#include "common/base/mentions.h"

#include <cctype>

#include "common/base/text.h"

namespace ksweep {
namespace {

constexpr std::size_t kLongestPath = 1024;

// With continued lines joined and, for Python, comments dropped and lines inside parentheses joined as well.
std::vector<std::string> statements_of(std::string_view source, bool python) {
  source = without_bom(source);
  std::vector<std::string> statements;
  bool continued = false;
  bool in_parentheses = false;
  for (std::string_view line : split(source, "\r\n")) {
    line = trim(python ? line.substr(0, line.find('#')) : line);
    if (!continued && !in_parentheses) statements.emplace_back();
    continued = line.ends_with('\\');
    const bool opens =
        python && line.find("import") != std::string_view::npos && line.find('(') != std::string_view::npos;
    in_parentheses = (in_parentheses || opens) && line.find(')') == std::string_view::npos;
    statements.back().append(line.substr(0, line.size() - (continued ? 1 : 0))).push_back(' ');
  }
  return statements;
}

// Each package on the way to the module is imported too.
void add_module(std::string_view module, std::vector<std::string>& names) {
  if (module.size() > kLongestPath) return;
  std::string path;
  for (; module.starts_with(".."); module.remove_prefix(1)) path += "../";
  for (const std::string_view part : split(module, ".")) {
    path += part;
    names.push_back(path + ".py");
    names.push_back((path += '/') + "__init__.py");
  }
}

}  // namespace

std::vector<std::string> included_names(std::string_view source) {
  std::vector<std::string> names;
  for (const std::string& statement : statements_of(source, /*python=*/false)) {
    for (std::size_t open = statement.find('#'); (open = statement.find_first_of("\"<", open)) != std::string::npos;
         ++open) {
      const std::string_view rest = std::string_view(statement).substr(open + 1, kLongestPath);
      const std::size_t length = rest.find(statement[open] == '<' ? '>' : '"');
      if (length != std::string_view::npos && length > 0) names.emplace_back(rest.substr(0, length));
    }
  }
  return names;
}

std::vector<std::string> imported_names(std::string_view source) {
  std::vector<std::string> names;
  for (const std::string& statement : statements_of(source, /*python=*/true)) {
    const auto words = split(statement, " \t,;:()");
    std::string package;
    bool importing = false;
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (words[i] == "import") {
        importing = true;
        package = i >= 2 && words[i - 2].ends_with("from") ? words[i - 1] : "";
        if (!package.empty() && !package.ends_with('.')) package += '.';
      } else if (importing) {
        add_module(package + std::string(words[i]), names);
      }
    }
  }
  return names;
}

bool has_assembler_includes(std::string_view text) {
  // A directive may be spelt in several string literals.
  std::string joined;
  for (const unsigned char letter : text) {
    if (letter != '"' && std::isspace(letter) == 0) joined += static_cast<char>(std::tolower(letter));
  }
  return joined.find(".incbin") != std::string::npos || joined.find(".include\\") != std::string::npos ||
         joined.find(".include/") != std::string::npos;
}

}  // namespace ksweep
