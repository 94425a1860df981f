#include <gmock/gmock.h>

#include "coordinator/code/instruction_mix.h"
#include "coordinator/code/line_difference.h"
#include "coordinator/formats/plain_json.h"

namespace ksweep {
namespace {

std::vector<Replacement> replacements(Dialect dialect, const std::string& old, const std::string& now) {
  return line_difference(code_lines({dialect, old}), code_lines({dialect, now}), dialect);
}

std::map<std::string, std::uint64_t> mix_of(Dialect dialect, const std::string& text) {
  std::map<std::string, std::uint64_t> counts;
  for (const auto& [kind, count] : instruction_mix(code_lines({dialect, text}), dialect)) counts[kind] = count;
  return counts;
}

using Mix = std::map<std::string, std::uint64_t>;
using testing::ElementsAre;
using testing::IsEmpty;

TEST(Code, RenumberedRegistersAddressesAndLabelsAreNoChanges) {
  EXPECT_THAT(replacements(Dialect::mlir, "%1 = addf %a, %b : tensor<4xf32, #blocked>\n%2 = mulf %1, %1\n",
                           "%x = addf %0, %1 : tensor<4xf32, #blocked2>\n%7 = mulf %x, %x\n"),
              IsEmpty());
  EXPECT_THAT(replacements(Dialect::llvm, "br label %4, !dbg !7\n4:  ; preds = %1\nret void\n!7 = !{}\n",
                           "br label %9\n9:\nret void\n"),
              IsEmpty());
  EXPECT_THAT(
      replacements(Dialect::ptx, ".reg .b32 %r<9>;\n$L__BB0_1:\nadd.s32 %r1, %r2, 4; // a\n@%p1 bra $L__BB0_1;\n",
                   ".reg .b32 %r<40>;\n$L__BB0_7:\nadd.s32 \t%r31, %r9, 4;\n@%p3 bra $L__BB0_7;\n"),
      IsEmpty());
  EXPECT_THAT(replacements(Dialect::sass,
                           "/*0000*/ MOV R2, RZ ;\n/*0010*/ IADD3 R2, R2.reuse, 0x1, RZ ;\n/*0020*/ @P0 BRA `(.L_x_0) "
                           ";\n/*0030*/ NOP;\n",
                           "/*0100*/ MOV R4, RZ ;\n/*0110*/ IADD3 R5, R4, 0x1, RZ ;\n/*0120*/ @P1 BRA `(.L_x_3) ;\n"),
              IsEmpty());
  EXPECT_THAT(replacements(Dialect::amdgcn, "global_load_dwordx4 v[0:3], v4, s[0:1]\ns_cbranch_scc1 .LBB0_2\n",
                           "global_load_dwordx4 v[8:11], v1, s[2:3] ; a\ns_cbranch_scc1 .LBB0_5\n"),
              IsEmpty());
  EXPECT_THAT(replacements(Dialect::x86,
                           "0000000000001100 <f>:\n 1100:\tmov eax,edx\n 1102:\tvmulss xmm1,xmm0,DWORD PTR [rip+0xef6] "
                           "# 2000 <x>\n 110a:\tadd rax,0x4\n 110e:\tjne 1102 <f+0x2>\n",
                           "0000000000001140 <f>:\n 1140:\tmov r8d,edx\n 1143:\tnop\n 1144:\tvmulss xmm3,xmm0,DWORD "
                           "PTR [rip+0xeb4] # 2000 <x>\n 114c:\tadd r8,0x4\n 1150:\tjne 1144 <f+0x4>\n"),
              IsEmpty());
}

TEST(Code, TheOrderOfMlirsConstantsIsNoChange) {
  EXPECT_THAT(replacements(Dialect::mlir, "%a = arith.constant 1\n%b = arith.constant 2\n%c = subi %a, %b\n",
                           "%a = arith.constant 2\n%b = arith.constant 1\n%c = subi %b, %a\n"),
              IsEmpty());
}

TEST(Code, AnotherConstantWidthOrOperandIsAChange) {
  EXPECT_THAT(replacements(Dialect::ptx, "ret;\nadd.s32 %r1, %r2, 4;\n", "ret;\nadd.s32 %r1, %r2, 8;\nexit;\n"),
              ElementsAre(Replacement{1, 1, 1, 2}));
  EXPECT_THAT(replacements(Dialect::ptx, "a;\nb;\n", "x;\na;\n"),
              ElementsAre(Replacement{0, 0, 0, 1}, Replacement{1, 1, 2, 0}));
  EXPECT_EQ(replacements(Dialect::amdgcn, "ds_read_b64 v[0:1], v4\n", "ds_read_b64 v[0:3], v4\n").size(), 1U);
  EXPECT_EQ(replacements(Dialect::x86, " 1:\tvaddps ymm0,ymm0,ymm1\n", " 1:\tvaddps zmm0,zmm0,zmm1\n").size(), 1U);
  const std::string values = "%a = load\n%b = load\n";
  EXPECT_THAT(replacements(Dialect::mlir, values + "%c = subf %a, %b\n", values + "%c = subf %b, %a\n"),
              ElementsAre(Replacement{2, 1, 2, 1}));
  const std::string registers = "MOV R1, 0x1 ;\nMOV R2, 0x2 ;\n";
  EXPECT_EQ(replacements(Dialect::sass, registers + "FADD R3, R1, -R2 ;\n", registers + "FADD R3, R2, -R1 ;\n").size(),
            1U);
  EXPECT_EQ(replacements(Dialect::x86, " 1:\tmov rax,rdi\n", " 1:\tmov rax,rsi\n").size(), 1U);
}

TEST(Code, AnotherOperandShowsBesideOtherChangesAndInTheFirstPlace) {
  const std::string values = "%a = load\n%b = load\n";
  EXPECT_THAT(replacements(Dialect::mlir, "%k = two\n" + values + "%c = subf %a, %b\n", values + "%c = subf %b, %a\n"),
              ElementsAre(Replacement{0, 1, 0, 0}, Replacement{3, 1, 2, 1}));
  EXPECT_EQ(replacements(Dialect::x86, " 1:\tcmp ecx,0x3\n", " 1:\tcmp r8d,0x3\n").size(), 1U);
  EXPECT_THAT(replacements(Dialect::x86, " 1:\txor eax,eax\n 2:\tinc rax\n", " 1:\txor r9d,r9d\n 2:\tinc r9\n"),
              IsEmpty());
  const std::string labels = ".L_x_0:\nEXIT ;\n.L_x_1:\n";
  EXPECT_EQ(replacements(Dialect::sass, labels + "BRA `(.L_x_0) ;\n", labels + "BRA `(.L_x_1) ;\n").size(), 1U);
}

TEST(Code, InstructionsAreCountedByKindAndWidth) {
  EXPECT_EQ(mix_of(Dialect::sass,
                   ".L_x_0:\n@!P0 LDG.E.128 R4, desc[UR4][R2.64] ;\nLDG.E.U16 R4, [R2] ;\nLDC R1, c[0x0][0x28] "
                   ";\nSTS.64 [R0], R4 ;\n"
                   "STL [R1], R2 ;\nBAR.SYNC.DEFER_BLOCKING 0x0 ;\nHGMMA.64x8x16.F32 R24, gdesc[UR4] ;\n"),
            (Mix{{"instructions", 7},
                 {"global loads of 128 bits", 1},
                 {"global loads of 16 bits", 1},
                 {"shared stores of 64 bits", 1},
                 {"spill stores", 1},
                 {"barriers", 1},
                 {"matrix", 1}}));
  EXPECT_EQ(mix_of(Dialect::amdgcn,
                   "buffer_load_dwordx2 v[0:1], v2\nds_read2_b32 v[0:1], v2\nglobal_store_short v0, "
                   "v1\nscratch_load_dword v0, off\n"
                   "v_mfma_f32_16x16x16_f16 a[0:3]\n.p2align 8\n.amdgpu_metadata\namdhsa.kernels:\n  - .args: 1\n"),
            (Mix{{"instructions", 5},
                 {"global loads of 64 bits", 1},
                 {"shared loads of 64 bits", 1},
                 {"global stores of 16 bits", 1},
                 {"spill loads", 1},
                 {"matrix", 1}}));
  EXPECT_EQ(mix_of(Dialect::x86,
                   " 1:\tvfmadd231ps ymm0,ymm1,YMMWORD PTR [rdi]\n 2:\tmov QWORD PTR [rsp+0x8],rax\n 3:\tlea "
                   "rax,[rdi+0x4]\n 4:\tcmp DWORD PTR [rsi],0x1\n"),
            (Mix{{"instructions", 4},
                 {"fused multiply-adds", 1},
                 {"loads of 256 bits", 1},
                 {"vector instructions of 256 bits", 1},
                 {"stack stores", 1},
                 {"loads of 32 bits", 1}}));
}

TEST(PlainJson, EmptiesOnlyTheListsAndMapsUnderTheKeys) {
  EXPECT_EQ(with_emptied(R"({"a":[1,{"b":"]\""}],"b":["a",[2]],"c":{"a":3,"d":[4]},"e":"\"a\":[","f":{"a": {"x":[]}}})",
                         {"a"}),
            R"({"a":[],"b":["a",[2]],"c":{"a":3,"d":[4]},"e":"\"a\":[","f":{"a": null}})");
}

}  // namespace
}  // namespace ksweep
