#include "coordinator/code/instruction_mix.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/base/text.h"

namespace ksweep {
namespace {

// The first rule with a prefix of the mnemonic counts.
struct KindRule {
  std::string_view prefixes;
  std::string_view kind;
  bool has_width = false;
};

// A SASS mnemonic ends in a dot here, so that `LD.` is not taken for `LDC.`.
constexpr KindRule kSassKinds[] = {
    {"HMMA IMMA DMMA BMMA QMMA OMMA HGMMA IGMMA BGMMA QGMMA UTCHMMA UTCIMMA UTCQMMA UTCOMMA UTCMXQMMA", "matrix"},
    {"LDGSTS.", "async copies", true},
    {"UTMALDG UTMASTG UTMAREDG UBLKCP UBLKRED", "bulk copies"},
    {"LDG. LD.", "global loads", true},
    {"STG. ST.", "global stores", true},
    {"LDSM.", "shared matrix loads"},
    {"STSM.", "shared matrix stores"},
    {"LDS.", "shared loads", true},
    {"STS.", "shared stores", true},
    {"LDL.", "spill loads"},
    {"STL.", "spill stores"},
    {"BAR. SYNCS. UCGABAR", "barriers"},
    {"ATOM RED. REDG.", "atomics"},
    {"SHFL. REDUX.", "shuffles"},
    {"BRA. BRX. CALL.", "branches"}};

constexpr KindRule kAmdgcnKinds[] = {{"v_mfma v_smfmac v_wmma v_swmmac", "matrix"},
                                     {"global_atomic buffer_atomic flat_atomic", "atomics"},
                                     {"global_load buffer_load flat_load", "global loads", true},
                                     {"global_store buffer_store flat_store", "global stores", true},
                                     {"ds_bpermute ds_permute ds_swizzle v_permlane", "shuffles"},
                                     {"ds_read ds_load", "shared loads", true},
                                     {"ds_write ds_store", "shared stores", true},
                                     {"scratch_load", "spill loads"},
                                     {"scratch_store", "spill stores"},
                                     {"s_barrier", "barriers"},
                                     {"s_wait", "waits"},
                                     {"v_accvgpr", "accumulator moves"},
                                     {"s_cbranch s_branch s_swappc", "branches"}};

constexpr KindRule kX86Kinds[] = {{"tdp", "matrix"},
                                  {"vfm vfnm", "fused multiply-adds"},
                                  {"div idiv vdiv sqrt vsqrt", "divisions and roots"},
                                  {"vgather vpgather vscatter vpscatter", "gathers and scatters"},
                                  {"lock", "atomics"},
                                  {"call", "calls"},
                                  {"j", "branches"}};

// The first of the marks that the text has gives the width in bits.
int width_in(std::string_view text, std::initializer_list<std::pair<std::string_view, int>> marks, int otherwise) {
  const auto found =
      std::ranges::find_if(marks, [&](const auto& mark) { return text.find(mark.first) != std::string_view::npos; });
  return found != marks.end() ? found->second : otherwise;
}

int width_of(std::string_view mnemonic, Dialect dialect) {
  if (dialect == Dialect::sass)
    return width_in(mnemonic, {{".256.", 256}, {".128.", 128}, {".64.", 64}, {"16.", 16}, {"U8.", 8}, {"S8.", 8}}, 32);
  // ds_read2 and ds_write2 move two values.
  return width_in(mnemonic, {{"read2", 2}, {"write2", 2}, {"2addr", 2}}, 1) * width_in(mnemonic,
                                                                                       {{"x4", 128},
                                                                                        {"b128", 128},
                                                                                        {"x3", 96},
                                                                                        {"b96", 96},
                                                                                        {"x2", 64},
                                                                                        {"b64", 64},
                                                                                        {"byte", 8},
                                                                                        {"_u8", 8},
                                                                                        {"_i8", 8},
                                                                                        {"_b8", 8},
                                                                                        {"short", 16},
                                                                                        {"16", 16}},
                                                                                       32);
}

std::string kind_of(const std::string& mnemonic, std::span<const KindRule> rules, Dialect dialect) {
  for (const auto& [prefixes, kind, has_width] : rules) {
    if (std::ranges::any_of(split(prefixes, " "),
                            [&](std::string_view prefix) { return mnemonic.starts_with(prefix); }))
      return has_width ? fmt::format("{} of {} bits", kind, width_of(mnemonic, dialect)) : std::string(kind);
  }
  return "";
}

// Any x86 instruction may have an operand in memory, which is its destination if it comes first.
std::string memory_kind_of(std::string_view text) {
  const std::size_t operand = text.find('[');
  if (operand == std::string_view::npos || text.starts_with("lea ") || text.starts_with("prefetch")) return "";
  const bool is_store = text.find(',') > operand && text.find(',') != std::string_view::npos &&
                        text.find("cmp") > operand && !text.starts_with("test");
  const char* kind = is_store ? "stores" : "loads";
  if (text.find("[rsp") != std::string_view::npos || text.find("[rbp-") != std::string_view::npos)
    return fmt::format("stack {}", kind);
  return fmt::format(
      "{} of {} bits", kind,
      width_in(text, {{"ZMMWORD", 512}, {"YMMWORD", 256}, {"XMMWORD", 128}, {"QWORD", 64}, {"DWORD", 32}, {"WORD", 16}},
               8));
}

}  // namespace

std::vector<Resource> instruction_mix(const std::vector<CodeLine>& lines, Dialect dialect) {
  const auto rules = dialect == Dialect::sass  ? std::span<const KindRule>(kSassKinds)
                     : dialect == Dialect::x86 ? std::span<const KindRule>(kX86Kinds)
                                               : kAmdgcnKinds;
  std::map<std::string, std::string> kinds;  // by mnemonic
  std::map<std::string, std::uint64_t> counts;
  std::vector<Resource> mix = {{kAllInstructions}};
  for (const CodeLine& line : lines) {
    if (line.text.ends_with(':')) continue;
    ++mix[0].amount;
    const std::string_view text = without_predicate(line.text);
    const std::string mnemonic =
        std::string(text.substr(0, text.find_first_of(" ;"))) + (dialect == Dialect::sass ? "." : "");
    const auto [known, is_new] = kinds.try_emplace(mnemonic);
    if (is_new) known->second = kind_of(mnemonic, rules, dialect);
    ++counts[known->second];
    if (dialect != Dialect::x86) continue;
    ++counts[memory_kind_of(text)];
    if (const int width = width_in(text, {{"zmm", 512}, {"ymm", 256}}, 0); width > 0)
      ++counts[fmt::format("vector instructions of {} bits", width)];
  }
  counts.erase("");
  for (const auto& [kind, count] : counts) mix.push_back({kind, count});
  return mix;
}

}  // namespace ksweep
