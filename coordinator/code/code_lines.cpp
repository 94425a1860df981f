#include "coordinator/code/code_lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>

#include "common/base/text.h"

namespace ksweep {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kNowhere = std::string_view::npos;

// A name at the start of some text.
struct Name {
  std::size_t length = 0;
  std::string kind;
  std::string identity;  // empty if it is the name's own text
};

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '$';
}

std::string_view word_at(std::string_view text, std::string_view also = "") {
  const auto is_in_word = [&](char letter) { return is_word_letter(letter) || also.find(letter) != kNowhere; };
  return text.substr(0, std::find_if_not(text.begin() + 1, text.end(), is_in_word) - text.begin());
}

// `R` for R12. Empty unless the word ends in a number.
std::string_view stem_of(std::string_view word) {
  const std::size_t last = word.find_last_not_of(kDigits);
  return last == kNowhere || last + 1 == word.size() ? "" : word.substr(0, last + 1);
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

bool has_prefix(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

std::optional<Name> ir_name(std::string_view text, Dialect dialect) {
  const std::string_view word = word_at(text, ".-");
  if (text[0] == '%' || text[0] == '^') return Name{word.size(), {text[0]}};
  if (dialect == Dialect::llvm)
    return is_one_of(stem_of(word), {"#", "!"}) ? std::optional(Name{word.size(), {text[0]}}) : std::nullopt;
  // A layout's alias, such as #blocked2.
  if (text[0] != '#' || word.size() < 2 || word.find('.') != kNowhere || stem_of(word) == "#") return std::nullopt;
  return Name{word.size(), std::string(stem_of(word).empty() ? word : stem_of(word))};
}

std::optional<Name> ptx_name(std::string_view text) {
  const std::string_view word = word_at(text);
  if (word.starts_with("$L")) return Name{word.size(), "$L"};
  return is_one_of(stem_of(word), {"%r", "%rd", "%rs", "%rq", "%f", "%fd", "%p", "%h", "%hh"})
             ? std::optional(Name{word.size(), "%"})
             : std::nullopt;
}

std::optional<Name> sass_name(std::string_view text) {
  const std::string_view word = word_at(text);
  const bool is_name = is_one_of(stem_of(word), {"R", "UR", "P", "UP", "B", "SB", ".L_x_"});
  return is_name ? std::optional(Name{word.size(), std::string(stem_of(word))}) : std::nullopt;
}

std::optional<Name> amdgcn_name(std::string_view text) {
  const std::string_view word = word_at(text);
  if (word.starts_with(".L") || stem_of(word) == "L") return Name{word.size(), "L"};
  if (is_one_of(stem_of(word), {"v", "s", "a"})) return Name{word.size(), {text[0]}};
  // A range such as v[4:7] is named by its first register, and its length is a part of its kind.
  unsigned first = 0;
  unsigned last = 0;
  const std::size_t end = text.find(']');
  if (!is_one_of(word, {"v", "s", "a"}) || end == kNowhere) return std::nullopt;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): registers have small numbers
  if (std::sscanf(std::string(text.substr(1, end)).c_str(), "[%u:%u]", &first, &last) != 2) return std::nullopt;
  return Name{end + 1, fmt::format("{}[{}]", word, last - first + 1), fmt::format("{}{}", word, first)};
}

// Each general register but rsp, in each of its widths.
const std::map<std::string, Name, std::less<>>& x86_registers() {
  static const auto registers = [] {
    std::map<std::string, Name, std::less<>> all;
    const auto add = [&](const std::array<std::string, 4>& widths) {
      for (std::size_t i = 0; i < widths.size(); ++i)
        all[widths[i]] = {widths[i].size(), fmt::format("r{}", 64 >> i), widths[0]};
    };
    for (const std::string letter : {"a", "b", "c", "d"})
      add({'r' + letter + 'x', 'e' + letter + 'x', letter + 'x', letter + 'l'});
    for (const std::string name : {"si", "di", "bp"}) add({'r' + name, 'e' + name, name, name + 'l'});
    for (int number = 8; number < 16; ++number) {
      const std::string name = fmt::format("r{}", number);
      add({name, name + 'd', name + 'w', name + 'b'});
    }
    return all;
  }();
  return registers;
}

std::optional<Name> x86_name(std::string_view text) {
  const std::string_view word = word_at(text);
  if (has_prefix(text, {"[rip+", "[rip-"})) return Name{word_at(text, "+-").size(), "[rip"};
  // The target of a jump, as in `1130 <twice+0x30>`. That of a call keeps its function's name.
  if (const std::string_view after = text.substr(word.size());
      after.starts_with(" <") && word.find_first_not_of("0123456789abcdef") == kNowhere)
    return Name{text.size(), std::string(after.find('+') == kNowhere ? after : "L"), std::string(word)};
  if (const auto found = x86_registers().find(word); found != x86_registers().end()) return found->second;
  if (!is_one_of(stem_of(word), {"xmm", "ymm", "zmm", "k"})) return std::nullopt;
  return Name{word.size(), std::string(stem_of(word)), std::string(word.substr(word[0] == 'k' ? 0 : 1))};
}

std::optional<Name> name_at(std::string_view text, Dialect dialect) {
  switch (dialect) {
    case Dialect::ptx: return ptx_name(text);
    case Dialect::sass: return sass_name(text);
    case Dialect::amdgcn: return amdgcn_name(text);
    case Dialect::x86: return x86_name(text);
    default: return ir_name(text, dialect);
  }
}

CodeLine parse_line(std::string text, Dialect dialect) {
  CodeLine line{std::move(text)};
  std::string_view rest = line.text;
  if (dialect == Dialect::llvm && rest.ends_with(':')) {
    line.names.push_back('%' + line.text.substr(0, rest.size() - 1));
    line.shape = "%:";
    return line;
  }
  while (!rest.empty()) {
    const auto name = name_at(rest, dialect);
    // What stands in quotes, such as inline assembly, is kept whole.
    const std::size_t length = name                      ? name->length
                               : rest[0] == '"'          ? std::min(rest.find('"', 1), rest.size() - 1) + 1
                               : is_word_letter(rest[0]) ? word_at(rest).size()
                                                         : 1;
    line.shape += name ? std::string_view(name->kind) : rest.substr(0, length);
    if (name) line.names.emplace_back(name->identity.empty() ? rest.substr(0, length) : name->identity);
    rest.remove_prefix(length);
  }
  return line;
}

std::string_view before_comment(std::string_view line, std::string_view mark) {
  bool is_quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    is_quoted ^= line[i] == '"';
    if (!is_quoted && line[i] == mark[0] && line.substr(i).starts_with(mark)) return line.substr(0, i);
  }
  return line;
}

// With single spaces.
std::string bare_line(std::string_view line, Dialect dialect) {
  line = trim(before_comment(line, comment_mark(dialect)));
  if (dialect == Dialect::amdgcn) line = before_comment(line, "//");
  if (const std::size_t end = line.find("*/"); dialect == Dialect::sass && end != kNowhere) line.remove_prefix(end + 2);
  if (const std::size_t end = line.find(":\t"); dialect == Dialect::x86 && end != kNowhere) line.remove_prefix(end + 2);
  if (dialect == Dialect::x86 && line.ends_with(">:")) line.remove_prefix(std::min(line.find('<'), line.size()));
  if (dialect == Dialect::llvm) line = line.substr(0, line.find(", !dbg !"));
  std::string text;
  for (const std::string_view word : split(line, " \t\r")) text.append(text.empty() ? "" : " ").append(word);
  // Later releases of Triton print this default.
  if (dialect == Dialect::mlir) return replaced(std::move(text), R"(, "ttng.two-ctas" = false)", "");
  // Whether a register is read again soon follows from how the registers were chosen.
  return dialect == Dialect::sass ? replaced(replaced(std::move(text), ".reuse", ""), " ;", ";") : text;
}

bool line_counts(std::string_view text, Dialect dialect) {
  const bool is_directive = text.starts_with('.') && !text.ends_with(':');
  switch (dialect) {
    case Dialect::mlir: return true;
    case Dialect::llvm: return !has_prefix(text, {"!", "source_filename", "target datalayout"});
    case Dialect::ptx:
      return !has_prefix(text, {".reg", ".version", ".loc ", ".file", ".section", "$L__tmp", "$L__func"});
    case Dialect::sass: return !is_directive && text != "NOP;";
    case Dialect::amdgcn: return !is_directive && !has_prefix(text, {"s_code_end", ".Ltmp", ".Lfunc"});
    case Dialect::x86: return !has_prefix(text, {"nop", "cs nop", "data16", "xchg ax,ax", "int3"});
  }
  return true;
}

}  // namespace

std::vector<CodeLine> code_lines(const Listing& listing) {
  std::vector<CodeLine> lines;
  for (const std::string_view line : split(listing.text, "\n")) {
    std::string text = bare_line(line, listing.dialect);
    if (has_prefix(text, {".amdgpu_metadata", ".section .debug"})) break;
    if (!text.empty() && line_counts(text, listing.dialect))
      lines.push_back(parse_line(std::move(text), listing.dialect));
  }
  // MLIR gathers a function's constants at its start, in no order that matters.
  const auto is_constant = [](const CodeLine& line) { return line.shape.starts_with("% = arith.constant "); };
  for (auto first = lines.begin(); (first = std::find_if(first, lines.end(), is_constant)) != lines.end();) {
    const auto end = std::find_if_not(first, lines.end(), is_constant);
    std::ranges::stable_sort(std::exchange(first, end), end, {}, &CodeLine::shape);
  }
  return lines;
}

std::string_view without_predicate(std::string_view instruction) {
  return instruction.starts_with('@') ? trim(instruction.substr(std::min(instruction.find(' '), instruction.size())))
                                      : instruction;
}

}  // namespace ksweep
