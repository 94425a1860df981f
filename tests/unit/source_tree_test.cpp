#include "worker/host/source_tree.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "common/codec/wire.h"

namespace ksweep {
namespace {

RC_GTEST_PROP(SourceTree, PutsNoFileOutsideItsFolder, (const std::vector<std::uint8_t>& choices, bool is_absolute)) {
  const TempDir folder(fs::temp_directory_path());
  BlobStore blobs(folder.path() / "blobs", /*durable=*/false);
  const fs::path parent = make_private_directory(folder.path() / "a/b/c/d/e/f");
  constexpr std::array kParts = {"..", "..", ".", "", "_ksweep", "x"};
  std::string path = is_absolute ? folder.path().native() + "/" : "./";
  for (std::size_t i = 0; i < std::min<std::size_t>(choices.size(), 6); ++i)
    path += kParts[choices[i] % kParts.size()] + std::string("/");
  const Digest manifest = blobs.put(encode(Manifest{{{"k.cpp", blobs.put("k")}, {path + "shipped", blobs.put("s")}}}));
  if (is_absolute) {
    RC_ASSERT_THROWS_AS(SourceTree(manifest, blobs, parent), Error);
  } else {
    const SourceTree tree(manifest, blobs, parent);
    RC_ASSERT(read_file((tree.directory() / path / "shipped").lexically_normal()) == "s");
  }
  for (const auto& left : fs::recursive_directory_iterator(folder.path()))
    RC_ASSERT(left.path().filename() != "shipped");
}

}  // namespace
}  // namespace ksweep
