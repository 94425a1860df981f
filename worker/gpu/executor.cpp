#include "worker/gpu/executor.h"

#include <sys/mman.h>

#include <algorithm>

#include "common/base/descriptors.h"
#include "common/base/error.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/codec/stored_json.h"

namespace ksweep {

using Queueing = GpuContext::Queueing;

GpuExecutor::GpuExecutor(GpuContext& context, const std::vector<GpuBuffer>& buffers,
                         std::optional<std::uint64_t> fingerprint_key)
    : context_(context) {
  for (const GpuBuffer& buffer : buffers) {
    buffers_.push_back({SharedBuffer(buffer.spec, take_descriptor(buffer.file))});
    if (buffer.image_file < 0) continue;
    // OpenCL on the host's own CPU runs kernels in this process.
    const std::span<std::byte> image =
        buffers_.back().image.emplace(buffer.spec, take_descriptor(buffer.image_file)).bytes();
    if (mprotect(image.data(), image.size(), PROT_READ) != 0) throw_errno("protect", "a tensor");
  }
  if (fingerprint_key) fingerprinter_.emplace(context, *fingerprint_key, 3 * buffers.size());
}

GpuContext::Memory GpuExecutor::allocate(std::string_view what, std::size_t bytes, std::size_t data_offset,
                                         const SharedBuffer* image) {
  try {
    return image != nullptr ? context_.allocate_for(*image) : context_.allocate(bytes, data_offset);
  } catch (const KernelFailure& failure) {
    throw KernelFailure(failure.status(), fmt::format("cannot allocate {} for {}: {}",
                                                      format_bytes(static_cast<double>(bytes)), what, failure.what()));
  }
}

void GpuExecutor::translate_table(const Buffer& table, bool to_device) {
  const BufferSpec& spec = table.host.spec();
  if (!spec.is_table) return;
  std::map<std::uint64_t, std::uint64_t> translations;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    if (!buffers_[i].memory) continue;
    const std::uint64_t real = context_.data_address(*buffers_[i].memory);
    translations[to_device ? placeholder_address(i) : real] = to_device ? real : placeholder_address(i);
  }
  auto* entries = reinterpret_cast<std::uint64_t*>(&table.host.bytes()[spec.data_offset]);
  for (std::uint64_t& entry : std::span(entries, spec.data_bytes / sizeof *entries)) {
    if (translations.contains(entry)) entry = translations[entry];
  }
}

// A buffer that is not on the device yet is uploaded whole when it is allocated.
void GpuExecutor::upload(const std::vector<BufferPart>& written) {
  for (const auto& [index, range] : written) {
    const Buffer& buffer = buffers_.at(index);
    if (!buffer.memory) continue;
    const BufferSpec& spec = buffer.host.spec();
    translate_table(buffer, /*to_device=*/true);
    context_.upload(*buffer.memory, range.offset, range.of((buffer.image ? *buffer.image : buffer.host).bytes()));
    translate_table(buffer, /*to_device=*/false);
    if (buffer.saved && range.contains(spec.data()))
      context_.copy(*buffer.memory, spec.data(), *buffer.saved, spec.data_offset);
  }
}

// The drivers fill with at most 32 bits, at aligned addresses, so the data is copied from its own start instead.
void GpuExecutor::fill(const BufferFill& fill) {
  constexpr std::size_t kFirstWords = 8192;
  const Buffer& buffer = buffers_.at(fill.buffer);
  const GpuContext::Memory memory = buffer.memory.value();
  const ByteRange data = buffer.host.spec().data();
  const std::vector<std::uint64_t> words(kFirstWords, fill.word);
  std::size_t done = std::min(data.bytes, kFirstWords * sizeof fill.word);
  context_.upload(memory, data.offset, std::as_bytes(std::span(words)).first(done));
  for (; done < data.bytes; done *= 2)
    context_.copy(memory, {data.offset, std::min(done, data.bytes - done)}, memory, data.offset + done);
}

void GpuExecutor::prepare(const GpuRun& run) {
  std::vector<BufferPart> stale = run.written;
  for (const std::size_t index : run.buffers) {
    Buffer& buffer = buffers_.at(index);
    if (buffer.memory) continue;
    const BufferSpec& spec = buffer.host.spec();
    const std::string name = fmt::format("`{}`", spec.name);
    buffer.memory = allocate(name, spec.bytes, spec.data_offset, buffer.image ? &*buffer.image : nullptr);
    if (spec.restored && spec.data_bytes > 0) buffer.saved = allocate(name, spec.bytes, spec.data_offset);
    std::erase_if(stale, [&](const BufferPart& part) { return part.buffer == index; });
    if (!spec.is_uniform) stale.push_back({index, spec.whole()});
    for (const ByteRange& band : spec.bands()) {
      if (spec.is_uniform) stale.push_back({index, band});
    }
  }
  upload(stale);
  for (const BufferFill& each : run.fills) fill(each);
  if (run.batches.cache == Cache::cold && !flush_) flush_ = allocate("flushing the cache", context_.flush_bytes(), 0);
}

void GpuExecutor::download(const BufferPart& part) {
  const Buffer& buffer = buffers_.at(part.buffer);
  if (buffer.memory && part.range.bytes > 0)
    context_.download(*buffer.memory, part.range.offset, part.range.of(buffer.host.bytes()));
  translate_table(buffer, /*to_device=*/false);
}

bool GpuExecutor::has_image(const BufferPart& part) {
  const Buffer& buffer = buffers_.at(part.buffer);
  return context_.has_bytes(buffer.memory.value(), part.range.offset, part.range.of(buffer.image.value().bytes()));
}

std::uint64_t GpuExecutor::fingerprint(const BufferPart& part) {
  return fingerprinter_.value().take(
      std::array{Fingerprinter::Part{buffers_.at(part.buffer).memory.value(), part.range}})[0];
}

std::vector<KnownPart> GpuExecutor::survey(const std::vector<std::size_t>& buffers) {
  std::vector<KnownPart> known;
  for (const std::size_t index : buffers) {
    const BufferSpec& spec = buffers_.at(index).host.spec();
    if (!spec.is_large_input) known.push_back({{index, fingerprinter_ ? spec.data() : spec.whole()}});
    if (!spec.is_large_input && !fingerprinter_) continue;
    for (const ByteRange& band : spec.bands()) known.push_back({{index, band}});
  }
  if (!fingerprinter_) {
    for (const KnownPart& each : known) download(each.part);
    return known;
  }
  std::vector<Fingerprinter::Part> parts;
  parts.reserve(known.size());
  for (const KnownPart& each : known) parts.push_back({buffers_[each.part.buffer].memory.value(), each.part.range});
  for (std::size_t i = 0; const std::uint64_t fingerprint : fingerprinter_->take(parts))
    known[i++].fingerprint = fingerprint;
  return known;
}

void GpuExecutor::restore(const GpuRun& run) {
  for (const std::size_t index : run.buffers) {
    const Buffer& buffer = buffers_[index];
    const ByteRange data = buffer.host.spec().data();
    if (buffer.saved) context_.copy(*buffer.saved, data, *buffer.memory, data.offset);
  }
}

// With the queue blocked, the device finds the whole batch queued, so it never waits for the host between the events.
double GpuExecutor::time_calls(const GpuRun& run, const Instance& instance, std::uint64_t calls, bool blocks_queue) {
  const Batches& batches = run.batches;
  if (blocks_queue) context_.block_queue();
  if (batches.cache == Cache::cold) context_.fill(*flush_, context_.flush_bytes(), 0);
  if (is_by_events(batches.mode)) {
    // Only the batch has a graph. Making one for a later call would wait for the queue, which is blocked.
    context_.launch(instance.sequence, calls, calls == batches.calls ? Queueing::replayed : Queueing::timed);
    if (blocks_queue) context_.release_queue();
    context_.finish();
    return context_.event_microseconds();
  }
  context_.finish();
  const auto start = Clock::now();
  context_.launch(instance.sequence, calls, batches.idle_events ? Queueing::timed : Queueing::plain);
  context_.finish();
  return 1e6 * seconds_since(start);
}

std::vector<double> GpuExecutor::run(const GpuRun& run) {
  prepare(run);
  Instance& instance = instances_[run.instance];
  if (run.executable) {
    std::vector<GpuContext::Memory> tensors;
    tensors.reserve(run.buffers.size());
    for (const std::size_t index : run.buffers) tensors.push_back(*buffers_[index].memory);

    instance.sequence = context_.load(gpu_steps(*run.executable, run.object_paths), tensors);
  }
  if (run.only_prepares) {
    context_.finish();
    return {};
  }
  const Batches& batches = run.batches;
  const bool blocks_queue = is_by_events(batches.mode) && context_.can_queue(instance.sequence, batches.calls);
  const auto time_batch = [&](bool is_blocked) {
    restore(run);
    return time_calls(run, instance, batches.calls, is_blocked);
  };
  // The first time, a driver may load code or upload a graph, and wait for the queue to do so.
  if (const std::pair shape(batches.calls, batches.cache);
      is_by_events(batches.mode) && std::exchange(instance.warmed_up, shape) != shape) {
    context_.finish();
    time_batch(/*is_blocked=*/false);
  }
  for (const auto start = Clock::now(); 1e3 * seconds_since(start) < batches.warmup_ms;) time_batch(blocks_queue);
  std::vector<double> samples(batches.samples);
  for (double& sample : samples) sample = time_batch(blocks_queue);
  std::optional<SharedBuffer> source;
  for (const std::vector<Overwrite>& overwrites : run.later.calls) {
    if (!source) source.emplace(BufferSpec{.bytes = run.later.bytes}, take_descriptor(run.later.file));
    restore(run);
    for (const Overwrite& part : overwrites)
      context_.upload(*buffers_.at(part.buffer).memory, part.offset, source->bytes().subspan(part.source, part.bytes));
    samples.push_back(time_calls(run, instance, 1, blocks_queue));
  }
  for (double& sample : samples) sample = std::max(sample, 1e-3);
  return samples;
}

void run_probe_kernel(GpuContext& context) {
  constexpr std::uint32_t kFilling = 0x5eed0000;
  std::array<std::uint32_t, 64> words{};
  const std::string object = context.probe_object();
  const GpuContext::Memory memory = context.allocate(sizeof words, 0);
  context.fill(memory, sizeof words, kFilling);
  if (!object.empty()) {
    const Call call{.symbol = "probe",
                    .grid = {1, 1, 1},
                    .block = {words.size(), 1, 1},
                    .parameters = {{"words", Parameter::Kind::tensor, std::string(8, '\0')}},
                    .object = object};
    context.launch(context.load({call}, {&memory, 1}), 1, Queueing::plain);
  }
  context.finish();
  context.download(memory, 0, std::as_writable_bytes(std::span(words)));
  for (std::uint32_t i = 0; i < words.size(); ++i) {
    if (words[i] != kFilling + (object.empty() ? 0 : i)) throw Error("the probe kernel gave wrong values");
  }
  context.clear();
}

KSWEEP_JSON(GpuBuffer, KSWEEP_MEMBER(spec), KSWEEP_MEMBER(file), KSWEEP_MEMBER(image_file))
KSWEEP_JSON(BufferPart, KSWEEP_MEMBER(buffer), KSWEEP_MEMBER(range))
KSWEEP_JSON(BufferFill, KSWEEP_MEMBER(buffer), KSWEEP_MEMBER(word))
KSWEEP_JSON(KnownPart, KSWEEP_MEMBER(part), KSWEEP_MEMBER(fingerprint))
KSWEEP_JSON(GpuRun, KSWEEP_MEMBER(instance), KSWEEP_MEMBER(executable), KSWEEP_MEMBER(object_paths),
            KSWEEP_MEMBER(buffers), KSWEEP_MEMBER(written), KSWEEP_MEMBER(fills), KSWEEP_MEMBER(batches),
            KSWEEP_MEMBER(later), KSWEEP_MEMBER(only_prepares))

}  // namespace ksweep
