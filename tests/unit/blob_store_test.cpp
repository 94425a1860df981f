#include "common/base/blob_store.h"

#include <gtest/gtest.h>

#include <vector>

namespace ksweep {
namespace {

class Blobs : public testing::Test {
 protected:
  std::vector<Chunk> chunks_of(const std::string& data) {
    const Digest blob = here.put(data);
    std::vector<Chunk> chunks;
    for (std::size_t offset = 0; offset == 0 || offset < data.size(); offset += kChunkBytes)
      chunks.push_back(read_chunk({blob, offset}, here.path(blob)));
    return chunks;
  }

  TempDir folder{fs::temp_directory_path()};
  BlobStore here{folder.path() / "here", /*durable=*/false};
  BlobStore there{folder.path() / "there", /*durable=*/true};
};

TEST_F(Blobs, ArriveWholeFromRepeatedAndEarlyChunks) {
  const std::string data = std::string(2 * kChunkBytes, 'a') + "tail";
  const auto chunks = chunks_of(data);
  ASSERT_EQ(chunks.size(), 3);
  EXPECT_EQ(there.receive(chunks[1]), 0);
  EXPECT_EQ(there.receive(chunks[0]), kChunkBytes);
  EXPECT_EQ(there.receive(chunks[0]), kChunkBytes);
  EXPECT_EQ(there.receive(chunks[1]), 2 * kChunkBytes);
  EXPECT_FALSE(there.contains(sha256(data)));
  EXPECT_EQ(there.receive(chunks[2]), std::nullopt);
  EXPECT_EQ(there.read(sha256(data)), data);
}

TEST_F(Blobs, MayBeEmpty) {
  EXPECT_EQ(there.receive(chunks_of("").at(0)), std::nullopt);
  EXPECT_EQ(there.read(sha256("")), "");
}

TEST_F(Blobs, DamagedOnTheWayLeaveNothingBehind) {
  Chunk chunk = chunks_of("object").at(0);
  chunk.data[0] = 'O';
  EXPECT_THROW(there.receive(chunk), Error);
  EXPECT_TRUE(fs::is_empty(folder.path() / "there"));
}

TEST_F(Blobs, ThatCannotBeReadCountAsAbsent) {
  fs::create_directory(here.path(sha256("object")));
  EXPECT_FALSE(here.verify(sha256("object")));
}

TEST_F(Blobs, DamagedOnDiskAreRefusedUntilStoredAgain) {
  const Digest blob = here.put("object");
  write_file(here.path(blob), "Object");
  EXPECT_THROW(here.read(blob), Error);
  here.put("object");
  EXPECT_EQ(here.read(blob), "object");
}

}  // namespace
}  // namespace ksweep
