#include "worker/gpu/executor.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/codec/stored_json.h"

namespace ksweep {

using Queueing = GpuContext::Queueing;

GpuExecutor::GpuExecutor(GpuContext& context, const std::vector<GpuBuffer>& buffers) : context_(context) {
  for (const GpuBuffer& buffer : buffers) buffers_.push_back({SharedBuffer(buffer.spec, buffer.path)});
}

GpuContext::Memory GpuExecutor::allocate(std::string_view what, std::size_t bytes, std::size_t data_offset) {
  try {
    return context_.allocate(bytes, data_offset);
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
void GpuExecutor::upload(const BufferPart& part) {
  const Buffer& buffer = buffers_.at(part.buffer);
  if (!buffer.memory) return;
  const BufferSpec& spec = buffer.host.spec();
  translate_table(buffer, /*to_device=*/true);
  context_.upload(*buffer.memory, part.range.offset, part.range.of(buffer.host.bytes()));
  translate_table(buffer, /*to_device=*/false);
  if (buffer.saved) context_.copy(*buffer.memory, *buffer.saved, spec.data_offset, spec.data_bytes);
}

void GpuExecutor::upload(const GpuRun& run) {
  std::vector<BufferPart> stale = run.written;
  for (const std::size_t index : run.buffers) {
    Buffer& buffer = buffers_.at(index);
    if (buffer.memory) continue;
    const BufferSpec& spec = buffer.host.spec();
    const std::string name = fmt::format("`{}`", spec.name);
    buffer.memory = allocate(name, spec.bytes, spec.data_offset);
    if (spec.restored && spec.data_bytes > 0) buffer.saved = allocate(name, spec.bytes, spec.data_offset);
    std::erase_if(stale, [&](const BufferPart& part) { return part.buffer == index; });
    stale.push_back({index, {0, spec.bytes}});
  }
  for (const BufferPart& part : stale) upload(part);
  if (run.batches.cache == Cache::cold && !flush_) flush_ = allocate("flushing the cache", context_.flush_bytes(), 0);
}

void GpuExecutor::download(const Buffer& buffer, ByteRange range) {
  if (buffer.memory) context_.download(*buffer.memory, range.offset, range.of(buffer.host.bytes()));
  translate_table(buffer, /*to_device=*/false);
}

void GpuExecutor::download(const std::vector<std::size_t>& buffers) {
  for (const std::size_t index : buffers) {
    const Buffer& buffer = buffers_.at(index);
    const BufferSpec& spec = buffer.host.spec();
    download(buffer, {0, spec.is_large_input ? spec.data_offset : spec.bytes});
    if (const std::size_t end = spec.data_offset + spec.data_bytes; spec.is_large_input)
      download(buffer, {end, spec.bytes - end});
  }
}

void GpuExecutor::fetch(const std::vector<BufferPart>& written, const BufferPart& part) {
  for (const BufferPart& stale : written) upload(stale);
  download(buffers_.at(part.buffer), part.range);
}

void GpuExecutor::restore(const GpuRun& run) {
  for (const std::size_t index : run.buffers) {
    const Buffer& buffer = buffers_[index];
    if (buffer.saved)
      context_.copy(*buffer.saved, *buffer.memory, buffer.host.spec().data_offset, buffer.host.spec().data_bytes);
  }
}

// With the queue blocked, the device finds the whole batch queued, so it never waits for the host between the events.
double GpuExecutor::time_calls(const GpuRun& run, const Instance& instance, std::uint64_t calls, bool blocks_queue) {
  const Batches& batches = run.batches;
  if (blocks_queue) context_.block_queue();
  if (batches.cache == Cache::cold) context_.fill(*flush_, context_.flush_bytes(), 0);
  if (is_by_events(batches.mode)) {
    context_.launch(instance.sequence, calls, Queueing::replayed);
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
  upload(run);
  Instance& instance = instances_[run.instance];
  if (run.executable) {
    std::vector<GpuContext::Memory> tensors;
    tensors.reserve(run.buffers.size());
    for (const std::size_t index : run.buffers) tensors.push_back(*buffers_[index].memory);

    instance.sequence = context_.load(gpu_steps(*run.executable, run.object_paths), tensors);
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
  for (const std::vector<Overwrite>& overwrites : run.later.calls) {
    const SharedBuffer source({.bytes = run.later.bytes}, run.later.path);
    restore(run);
    for (const Overwrite& part : overwrites)
      context_.upload(*buffers_.at(part.buffer).memory, part.offset, source.bytes().subspan(part.source, part.bytes));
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

KSWEEP_JSON(GpuBuffer, KSWEEP_MEMBER(spec), KSWEEP_MEMBER(path))
KSWEEP_JSON(BufferPart, KSWEEP_MEMBER(buffer), KSWEEP_MEMBER(range))
KSWEEP_JSON(GpuRun, KSWEEP_MEMBER(instance), KSWEEP_MEMBER(executable), KSWEEP_MEMBER(object_paths),
            KSWEEP_MEMBER(buffers), KSWEEP_MEMBER(written), KSWEEP_MEMBER(batches), KSWEEP_MEMBER(later))

}  // namespace ksweep
