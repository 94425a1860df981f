#include "worker/device/device.h"

#include "common/codec/stored_json.h"
#include "worker/device/parallel.h"

namespace ksweep {

void fill_with_word(std::span<std::byte> data, std::uint64_t word) {
  const std::size_t words = data.size() / sizeof word;
  for_each_piece(words, [&](std::size_t first, std::size_t length) {
    fill_elements(data.subspan(first * sizeof word, length * sizeof word), sizeof word, word);
  });
  std::memcpy(data.data() + words * sizeof word, &word, data.size() % sizeof word);
}

KSWEEP_JSON(ByteRange, KSWEEP_MEMBER(offset), KSWEEP_MEMBER(bytes))
KSWEEP_JSON(BufferSpec, KSWEEP_MEMBER(name), KSWEEP_MEMBER(bytes), KSWEEP_MEMBER(data_offset),
            KSWEEP_MEMBER(data_bytes), KSWEEP_MEMBER(restored), KSWEEP_MEMBER(is_uniform), KSWEEP_MEMBER(is_table),
            KSWEEP_MEMBER(is_large_input), KSWEEP_MEMBER(ranges))
KSWEEP_JSON(Batches, KSWEEP_MEMBER(calls), KSWEEP_MEMBER(samples), KSWEEP_MEMBER(warmup_ms), KSWEEP_MEMBER(mode),
            KSWEEP_MEMBER(cache), KSWEEP_MEMBER(idle_events), KSWEEP_MEMBER(linger_ms), KSWEEP_MEMBER(sanitizer_pass))
KSWEEP_JSON(Overwrite, KSWEEP_MEMBER(buffer), KSWEEP_MEMBER(offset), KSWEEP_MEMBER(bytes), KSWEEP_MEMBER(source))
KSWEEP_JSON(LaterCalls, KSWEEP_MEMBER(file), KSWEEP_MEMBER(bytes), KSWEEP_MEMBER(calls))

}  // namespace ksweep
