#include "common/base/text.h"

#include <fnmatch.h>
#include <kj/encoding.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <map>
#include <numeric>

#include "common/base/error.h"

namespace ksweep {
namespace {

bool is_control(char32_t c) { return c < 0x20 || (c >= 0x7f && c < 0xa0); }

// Edits of one letter, and swaps of two neighbours, that turn a into b, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i])) == std::tolower(static_cast<unsigned char>(b[j]));
  };
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 0; i < a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i + 1;
    for (std::size_t j = 0; j < b.size(); ++j) {
      row[j + 1] = std::min({old[j + 1] + 1, row[j] + 1, old[j] + (same(i, j) ? 0 : 1)});
      if (i > 0 && j > 0 && same(i, j - 1) && same(i - 1, j)) row[j + 1] = std::min(row[j + 1], older[j - 1] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, start);
    pieces.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return pieces;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n";
  const std::size_t start = text.find_first_not_of(kBlank);
  if (start == std::string_view::npos) return {};
  return text.substr(start, text.find_last_not_of(kBlank) - start + 1);
}

std::string replaced(std::string text, std::string_view part, std::string_view by) {
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; at += by.size())
    text.replace(at, part.size(), by);
  return text;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 &&
         std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

bool is_printable(std::string_view text) {
  const auto decoded = kj::encodeUtf32(kj::arrayPtr(text.data(), text.size()));
  return !decoded.hadErrors && std::none_of(decoded.begin(), decoded.end(), is_control);
}

std::string printable_lines(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) return std::string(text);
  auto decoded = kj::encodeUtf32(kj::arrayPtr(text.data(), text.size()));
  for (char32_t& c : decoded) {
    if (is_control(c) && c != U'\n' && c != U'\t') c = U' ';
    if (c >= 0xd800 && c < 0xe000) c = U'\ufffd';
  }
  return kj::decodeUtf32(decoded).cStr();
}

std::string one_line(std::string_view text, std::size_t limit) {
  text = trim(text);
  std::string line = printable_lines(text.substr(0, limit));
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  return line + (text.size() > limit ? "..." : "");
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates) {
  constexpr std::size_t kLongestWord = 64;
  if (word.size() > kLongestWord) return {};
  std::string_view best;
  std::size_t best_distance = std::max<std::size_t>(1, word.size() / 3) + 1;
  for (const std::string_view candidate : candidates) {
    if (candidate.size() > kLongestWord) continue;
    std::size_t distance = edit_distance(word, candidate);
    if (word.size() >= 4 && candidate.starts_with(word)) distance = std::min<std::size_t>(distance, 1);
    if (distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::string suggestion(std::string_view word, std::span<const std::string_view> candidates) {
  const std::string_view best = nearest(word, candidates);
  return best.empty() ? "" : fmt::format("; did you mean `{}`?", best);
}

std::string format_bytes(double bytes) {
  constexpr std::array kUnits = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.4g} {}", bytes, kUnits[unit]);
}

bool matches(const std::vector<std::string>& globs, const std::string& name) {
  return globs.empty() || std::ranges::any_of(globs, [&](const std::string& glob) {
           return glob == name || fnmatch(glob.c_str(), name.c_str(), 0) == 0;
         });
}

std::string format_span(double seconds) {
  if (seconds < 120) return fmt::format("{:.3g} s", seconds);
  if (seconds < 2 * 3600) return fmt::format("{:.3g} min", seconds / 60);
  return seconds < 48 * 3600 ? fmt::format("{:.3g} h", seconds / 3600) : fmt::format("{:.0f} days", seconds / 86400);
}

double parse_duration(std::string_view text) {
  constexpr double kLongest = 3650 * 86400.0;
  static const std::map<std::string_view, double> units = {
      {"ms", 1e-3}, {"s", 1},       {"sec", 1},      {"second", 1},   {"seconds", 1}, {"m", 60},
      {"min", 60},  {"minute", 60}, {"minutes", 60}, {"h", 3600},     {"hour", 3600}, {"hours", 3600},
      {"d", 86400}, {"day", 86400}, {"days", 86400}, {"w", 7 * 86400}};
  double seconds = 0;
  std::string_view rest = trim(text);
  for (bool first = true; first || !rest.empty(); first = false) {
    double count = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), count, std::chars_format::fixed);
    rest.remove_prefix(end - rest.begin());
    const std::string_view unit = rest.substr(0, rest.find_first_of("0123456789"));
    rest.remove_prefix(unit.size());
    const auto found = units.find(unit.empty() && first ? "s" : trim(unit));
    if (error != std::errc{} || !(count >= 0) || found == units.end())
      throw Error("`{}` is not a duration; write one as in 90s, 10m, 1h30m or 7d", one_line(text));
    seconds += count * found->second;
  }
  if (seconds > kLongest) throw Error("`{}` is more than ten years", one_line(text));
  return seconds;
}

void check_name(std::string_view name) {
  constexpr std::size_t kLongest = 100;
  if (name.empty() || name.size() > kLongest || !is_printable(name) || trim(name) != name)
    throw Error("`{}` is not a name: one has 1 to {} printable bytes", one_line(name, kLongest), kLongest);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace ksweep
