#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ksweep {

// The non-empty pieces between any of the separators.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

std::string_view trim(std::string_view text);

inline std::string_view without_bom(std::string_view text) {
  constexpr std::string_view kBom = "\xef\xbb\xbf";
  return text.substr(text.starts_with(kBom) ? kBom.size() : 0);
}

// With `by` in place of each `part`.
std::string replaced(std::string text, std::string_view part, std::string_view by);

bool is_identifier(std::string_view text);

// Whether the text is UTF-8 without control characters.
bool is_printable(std::string_view text);

// Text from a compiler or kernel, made safe for a terminal and for JSON.
std::string printable_lines(std::string_view text);
// The same as one bounded line.
std::string one_line(std::string_view text, std::size_t limit = 600);

// Whether the name is, or matches, any of the globs. Without globs, any name does.
bool matches(const std::vector<std::string>& globs, const std::string& name);

// The candidate nearest to a misspelt word, or nothing if none is near.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);
// "; did you mean `name`?" for that candidate.
std::string suggestion(std::string_view word, std::span<const std::string_view> candidates);

std::string format_bytes(double bytes);

// "45 s", "12 min", "3 h", "2 days".
std::string format_span(double seconds);
// The seconds in "90", "1.5h" or "1h30m"; the units are ms, s, m, h, d and w. Throws Error.
double parse_duration(std::string_view text);

// Throws Error unless the text can name a worker, a user or a label.
void check_name(std::string_view name);

// "1 pair", "2 pairs".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace ksweep
