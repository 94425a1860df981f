#include "worker/backends/gpu.h"

#include <algorithm>
#include <set>

#include "common/codec/stored_json.h"
#include "worker/device/parallel.h"
#include "worker/gpu/device_lock.h"
#include "worker/gpu/discovery.h"
#include "worker/gpu/executor.h"
#include "worker/gpu/gpu_process.h"
#include "worker/host/machine.h"

namespace ksweep {
namespace {

constexpr double kDriverSeconds = 120;
// Up to this much in all buffers is downloaded as quickly as it is fingerprinted.
constexpr std::size_t kSmallBytes = std::size_t{256} << 10;

// The runner has a copy of each buffer, from which a new GPU process gets it. A process is replaced only after a fault,
// and then the heat writes all buffers anew.
class Gpu : public Device {
 public:
  Gpu(JobContext& context, const Target& target, const std::vector<BufferSpec>& specs)
      : context_(context), process_(gpu_process_for(context, target.kind())) {
    for (const BufferSpec& spec : specs) {
      if (spec.is_large_input) images_.emplace(buffers_.size(), spec);
      buffers_.emplace_back(spec, /*small_pages=*/spec.is_large_input || spec.is_uniform);
    }
    // A device may be suspended by the runner that this one waits for.
    for (bool is_usable = false; !is_usable;) {
      try {
        claim(usable_gpus(context, target));
        is_usable = !was_suspended(context, info_) || std::ranges::count(usable_gpus(context, target), info_) > 0;
      } catch (const Error&) {
        process_.stop();
        throw;
      }
    }
    if (are_fingerprints_worth_taking()) std::memcpy(&key_.emplace(), random_digest().bytes.data(), sizeof *key_);
    open(was_suspended(context, info_), "");
  }

  ~Gpu() override {
    try {
      if (process_.pid() != 0 && process_.call_once("close", {}, kDriverSeconds).error.empty()) return;
      process_.stop();
    } catch (const std::exception&) {
      process_.stop();
    }
  }

  std::uint64_t data_address(std::size_t buffer) const override { return placeholder_address(buffer); }

  std::span<std::byte> image_memory(std::size_t buffer) override {
    return images_.contains(buffer) ? images_.at(buffer).bytes() : std::span<std::byte>();
  }

  void write(std::size_t buffer, std::size_t offset, std::span<const std::byte> bytes) override {
    if (!images_.contains(buffer)) copy_bytes(bytes, buffers_.at(buffer).bytes().data() + offset);
    const ByteRange range{offset, bytes.size()};
    std::erase_if(written_[buffer], [&](const ByteRange& earlier) { return range.contains(earlier); });
    if (range.bytes > 0) written_[buffer].push_back(range);
    std::erase_if(known_, [&](const KnownPart& known) { return known.part.buffer == buffer; });
  }

  void fill(std::size_t buffer, std::uint64_t word) override { fills_.push_back({buffer, word}); }

  // The device restores the data. The guard bands were intact after the buffer's last run, but another variant's stray
  // write may have hit them since.
  bool rewind(std::size_t buffer) override {
    const BufferSpec& spec = buffers_.at(buffer).spec();
    if (spec.bytes <= kSmallBytes || !spec.restored || !uploaded_.contains(buffer)) return false;
    std::ranges::copy(spec.bands(), std::back_inserter(written_[buffer]));
    return true;
  }

  void fetch(std::size_t buffer, ByteRange range) override {
    const auto has_it = [&](const KnownPart& known) {
      return known.part.buffer == buffer && !known.fingerprint && known.part.range.contains(range);
    };
    if (!uploaded_.contains(buffer) || std::ranges::any_of(known_, has_it)) return;
    ask_about("fetch", {buffer, range});
    known_.push_back({{buffer, range}});
  }

  bool has_image(std::size_t buffer, ByteRange range) override {
    return images_.contains(buffer) && range.bytes > kSmallBytes && uploaded_.contains(buffer) &&
           ask_about("compare", {buffer, range}).get<bool>();
  }

  std::optional<std::uint64_t> fingerprint(std::size_t buffer, ByteRange range) override {
    for (const auto& [part, fingerprint] : known_) {
      if (fingerprint && part.buffer == buffer && part.range == range) return fingerprint;
    }
    if (!takes_fingerprints_ || !uploaded_.contains(buffer)) return std::nullopt;
    return from_json<std::uint64_t>(ask_about("fingerprint", {buffer, range}));
  }

  InputWrites large_input_writes() const override { return InputWrites::costly_to_check; }

  std::span<const std::byte> read(std::size_t buffer) override {
    return (images_.contains(buffer) && !uploaded_.contains(buffer) ? images_.at(buffer) : buffers_.at(buffer)).bytes();
  }

  std::unique_ptr<Kernel> load(const Executable& executable, std::vector<std::size_t> buffers) override {
    GpuRun run{++instances_, executable, {}, std::move(buffers)};
    for (const ExecutableStep& step : executable.steps) run.object_paths.push_back(context_.blobs().path(step.object));
    return std::make_unique<Instance>(*this, std::move(run));
  }

  bool hold() override {
    if (info_.is_host && !context_.settings().compile_while_timing)
      context_.add_waiting(timing_lock_.emplace(TimingLock::For::timing).waited_seconds());
    return !timing_lock_ || timing_lock_->is_held();
  }

  std::vector<std::uint32_t> cores() const override { return {}; }
  std::optional<Conditions> conditions() const override { return conditions_; }

  std::uint32_t ordinal() const override { return info_.ordinal; }
  void note_stray_writes() override { end_process(); }

  void identify(HeatEvidence& evidence) const override {
    evidence.device_uuid = info_.uuid;
    evidence.driver = driver_;
  }

 private:
  class Instance : public Kernel {
   public:
    Instance(Gpu& gpu, GpuRun run) : gpu_(gpu), run_(std::move(run)) {}

    std::vector<double> run(const Batches& batches, const LaterCalls& later, double timeout_seconds) override {
      run_.batches = batches;
      run_.later = later;
      return gpu_.run(run_, timeout_seconds, output_);
    }
    std::string take_output() override { return std::exchange(output_, {}); }
    bool was_reset() const override { return !gpu_.loaded_.contains(run_.instance); }

   private:
    Gpu& gpu_;
    GpuRun run_;
    std::string output_;
  };

  // On the host's own CPU, the few downloads of large inputs take less time than building the kernel.
  bool are_fingerprints_worth_taking() const {
    std::size_t bytes = 0;
    for (const SharedBuffer& buffer : buffers_)
      bytes += info_.is_host && buffer.spec().is_large_input ? 0 : buffer.spec().bytes;
    return bytes > kSmallBytes;
  }

  std::vector<BufferPart> take_written(const std::vector<std::size_t>& buffers) {
    std::vector<BufferPart> parts;
    for (const std::size_t buffer : buffers) {
      for (const ByteRange& range : std::exchange(written_[buffer], {})) parts.push_back({buffer, range});
    }
    return parts;
  }

  Json ask_about(const std::string& function, const BufferPart& part) {
    const Json request = {{"written", to_json(take_written({part.buffer}))}, {"part", to_json(part)}};
    const auto reply = process_.call_once(function, request, kDriverSeconds);
    if (!reply.error.empty())
      throw Error("cannot read `{}` back: {}", buffers_.at(part.buffer).spec().name, reply.error);
    return reply.value;
  }

  void end_process() {
    process_.stop();
    loaded_.clear();
    uploaded_.clear();
    known_.clear();
  }

  void claim(const std::vector<GpuInfo>& candidates) {
    Json uuids = Json::array();
    for (const GpuInfo& gpu : candidates) {
      uuids.push_back(gpu.uuid);
      if (context_.is_confined()) context_.let_read(DeviceLock::files_of(gpu.uuid));
    }
    Helper::Reply reply;
    const auto start = Clock::now();
    while (reply.value.is_null()) {
      reply = process_.call("claim", uuids, kDriverSeconds);
      if (!reply.error.empty()) throw Error("cannot reach {}: {}", candidates.at(0).model, reply.error);
    }
    context_.add_waiting(seconds_since(start));
    info_ = *std::ranges::find(candidates, reply.value.get<std::string>(), &GpuInfo::uuid);
  }

  [[noreturn]] void give_up(const std::string& occasion, const std::string& cause) {
    const std::string reason =
        fmt::format("the {} {} is suspended, as it failed its probe{}: {}", info_.model, info_.uuid, occasion, cause);
    suspend_gpu(context_, info_, reason);
    process_.stop();
    throw Error("{}", reason);
  }

  void open(bool probes, const std::string& occasion) {
    std::vector<GpuBuffer> listed;
    listed.reserve(buffers_.size());
    std::vector<int> files;
    for (const SharedBuffer& buffer : buffers_) listed.push_back({buffer.spec(), files.emplace_back(buffer.file())});
    for (const auto& [buffer, image] : images_) listed[buffer].image_file = files.emplace_back(image.file());
    const Json buffers = to_json(listed);
    const auto reply = process_.call_once("open", {{"buffers", buffers}, {"probe", probes}, {"key", to_json(key_)}},
                                          kDriverSeconds, files);
    if (!reply.error.empty()) give_up(occasion, reply.error);
    if (reply.value.contains("busy")) {
      process_.stop();
      throw Error("the {} {} is busy: {}", info_.model, info_.uuid, reply.value.at("busy").get<std::string>());
    }
    if (probes) clear_gpu(context_, info_);
    driver_ = reply.value.at("driver");
    takes_fingerprints_ = reply.value.at("fingerprints");
  }

  // Starts a new GPU process on the same device, since all of a heat's times must come from one.
  void reopen(bool probes, const std::string& occasion) {
    end_process();
    try {
      const auto listed = process_.call_once("list", {}, kDriverSeconds);
      if (!listed.error.empty()) throw Error("{}", listed.error);
      if (std::ranges::count(from_json<std::vector<GpuInfo>>(listed.value), info_.uuid, &GpuInfo::uuid) == 0)
        throw Error("the driver no longer sees it");
      claim({info_});
    } catch (const Error& error) {
      give_up(occasion, error.what());
    }
    open(probes, occasion);
  }

  Failure failure_of(const Helper::Reply& reply, double timeout_seconds) const {
    if (reply.timed_out) return {Status::timed_out, fmt::format("it did not return within {:.3g} s", timeout_seconds)};
    // HIP ends the process where CUDA returns an error.
    const auto was_printed = [&](const char* words) { return reply.log.find(words) != std::string::npos; };
    if ((info_.is_host && reply.signal == SIGSEGV) || was_printed("Memory access fault") ||
        was_printed("HSA_STATUS_ERROR_MEMORY_"))
      return {Status::out_of_bounds, "it made an illegal memory access, and " + reply.error};
    return {reply.died ? Status::crashed : Status::launch_error, reply.error};
  }

  std::vector<double> run(GpuRun run, double timeout_seconds, std::string& output) {
    if (process_.pid() == 0) reopen(/*probes=*/false, "");
    const ExecutableStep* first = run.executable.value().first_launch();
    const std::string culprit = first != nullptr ? fmt::format("`{}`", first->symbol) : "a fill or a copy";
    if (!loaded_.insert(run.instance).second) run.executable.reset();
    run.written = take_written(run.buffers);
    run.fills = std::exchange(fills_, {});
    uploaded_.insert(run.buffers.begin(), run.buffers.end());
    const auto send = [&](double seconds) {
      const auto reply = process_.call_once("run", to_json(run), seconds, run.later.files());
      if (output.size() < Process::kOutputLimit) output += reply.log;
      return reply.error.empty() ? from_json<GpuOutcome>(reply.value) : GpuOutcome{failure_of(reply, seconds)};
    };
    // A short time-out is for the kernel, and not for loading it or for uploading gigabytes.
    GpuOutcome outcome;
    const auto is_large = [](const BufferPart& part) { return part.range.bytes > kPieceBytes; };
    if (timeout_seconds < kDriverSeconds && (run.executable || std::ranges::any_of(run.written, is_large))) {
      run.only_prepares = true;
      outcome = send(kDriverSeconds);
      run = {.instance = run.instance, .buffers = run.buffers, .batches = run.batches, .later = run.later};
    }
    if (!outcome.failure) outcome = send(timeout_seconds);
    conditions_ = std::move(outcome.conditions);
    known_ = std::move(outcome.known);
    if (!outcome.failure) return std::move(outcome.samples_us);
    // The kernel is blamed only if the device is sound.
    reopen(/*probes=*/true, fmt::format(" after {} failed on it", culprit));
    throw KernelFailure(outcome.failure->status, outcome.failure->reason);
  }

  JobContext& context_;
  Helper& process_;
  GpuInfo info_;
  std::string driver_;
  std::vector<SharedBuffer> buffers_;
  std::map<std::size_t, SharedBuffer> images_;             // of large inputs, whose copies get only what is fetched
  std::map<std::size_t, std::vector<ByteRange>> written_;  // by buffer, and not yet uploaded
  std::vector<BufferFill> fills_;                          // for the next run
  std::vector<KnownPart> known_;                           // since the last run
  std::set<std::uint64_t> loaded_;                         // the instances in the present GPU process
  std::set<std::size_t> uploaded_;                         // and its buffers
  std::optional<std::uint64_t> key_;                       // of the fingerprints, if they are worth taking
  bool takes_fingerprints_ = false;
  std::uint64_t instances_ = 0;
  std::optional<Conditions> conditions_;
  std::optional<TimingLock> timing_lock_;
};

}  // namespace

std::unique_ptr<Device> open_gpu(JobContext& context, const Target& target, const std::vector<BufferSpec>& buffers) {
  return std::make_unique<Gpu>(context, target, buffers);
}

}  // namespace ksweep
