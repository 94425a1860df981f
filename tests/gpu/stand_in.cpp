#include "tests/gpu/stand_in.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <future>
#include <list>
#include <map>
#include <sstream>
#include <utility>

namespace stand_in {
namespace {

namespace vendor = ksweep::vendor;
using vendor::Handle;
using vendor::HostFunction;

constexpr Address kNotTheHosts = Address{1} << 62;
constexpr int kInvalidValue = 1;
constexpr int kNvmlNotFound = 6;

struct Module {
  std::string symbol;
  unsigned shared_limit = 48 << 10;
  int calls = 0;
  bool was_launched = false;
};

struct Event {
  double time = 0;
  bool is_done = false;
};

struct Graph {
  std::vector<Work> works;
  bool is_instantiated = false;
  bool is_uploaded = false;
};

struct State {
  std::vector<int> visible;
  bool is_started = false;
  bool is_hip = false;
  int retained = -1;
  int device = -1;
  int fault = 0;
  std::map<Address, std::size_t> memory;
  std::list<Module> modules;
  std::list<Event> events;
  std::list<Graph> graphs;
  std::vector<Work> stream;
  std::shared_future<void> block;
  Graph* capturing = nullptr;
  double clock = 0;
  bool is_cold = false;
  unsigned readings = 0;
} state;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

int number(const char* name, int by_default) { return setting(name).empty() ? by_default : std::stoi(setting(name)); }
int driver_version() { return number("STAND_IN_VERSION", state.is_hip ? 60443482 : 13000); }
int most_shared() { return (state.is_hip ? 64 : number("STAND_IN_CAPABILITY", 90) == 90 ? 227 : 99) << 10; }

std::string uuid_of(int device) {
  std::array<char, 17> digits{};
  std::snprintf(digits.data(), digits.size(), "%012zx%04x", std::hash<std::string>{}(setting("STAND_IN")) >> 16,
                device);
  return digits.data();
}

bool is_blocked() {
  return state.block.valid() && state.block.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

enum class Needs : std::uint8_t { nothing, start, context };

// Whether the call is to fail.
bool enter(const std::string& function, Needs needs = Needs::context) {
  require(state.fault == 0, function + " follows a fault");
  require(needs == Needs::nothing || state.is_started, function + " follows init");
  require(needs != Needs::context || state.device >= 0, function + " has a context");
  return function == "stand_in_" + setting("STAND_IN_FAILS");
}
#define ENTER(...) \
  if (enter(__func__ __VA_OPT__(, ) __VA_ARGS__)) return 999

template <class T>
T& known(std::list<T>& all, const void* handle) {
  const auto found = std::ranges::find_if(all, [&](const T& one) { return &one == handle; });
  require(found != all.end(), "a live handle");
  return *found;
}

template <class T>
int destroy(std::list<T>& all, Handle handle) {
  require(state.stream.empty(), "nothing is freed while work is queued");
  known(all, handle);
  all.remove_if([&](const T& one) { return &one == handle; });
  return 0;
}

int enqueue(Handle stream, const Work& work) {
  require(stream == &state.stream, "work goes to the stream that was made");
  if (state.capturing != nullptr) {
    state.capturing->works.push_back(work);
  } else {
    require(state.stream.size() < 16384 || !is_blocked(), "a blocked queue has room for its packets");
    state.stream.emplace_back([work, delay = is_blocked() ? 0 : 7] {
      state.clock += delay;
      return work();
    });
  }
  return 0;
}

int take_device(int ordinal) {
  state.device = state.visible.at(ordinal);
  if (!setting("STAND_IN_SECOND_CONTEXT").empty()) return 0;  // which a sanitizer's process has
  const int lock = open(file("context-" + std::to_string(state.device)).c_str(), O_RDWR | O_CREAT, 0600);
  // An ending process may close its two locks in either order.
  for (int tries = 0; flock(lock, LOCK_EX | LOCK_NB) != 0; usleep(1000))
    require(++tries < 200, "a device has one context");
  return 0;
}

int launch(Handle function, std::array<unsigned, 3> grid, std::array<unsigned, 3> block, unsigned shared, Handle stream,
           void** parameters, const std::string& extras) {
  Module& module = known(state.modules, function);
  if (state.is_hip && block[0] == 1000) return vendor::kLaunchFailed;  // as beyond a kernel's launch bounds
  if (block[0] * block[1] * block[2] > 1024 || grid[0] == 0 || shared > module.shared_limit) return kInvalidValue;
  if (!std::exchange(module.was_launched, true)) {
    std::ofstream(file("launches"), std::ios::app)
        << module.symbol << ' ' << state.device << ' ' << grid[0] << ' ' << block[0] << ' ' << shared << extras << '\n';
  }
  const double warm = module.symbol == "fused_moe_kernel" && block[0] == 256 ? 15 : 25;
  return enqueue(stream, [warm, work = bind_kernel(module.symbol, {parameters}, module.calls)] {
    state.clock += std::exchange(state.is_cold, false) ? 40 : warm;
    return work();
  });
}

int write_text(char* place, std::size_t size, const std::string& text) {
  std::snprintf(place, size, "%s", text.c_str());
  return 0;
}

}  // namespace

void require(bool holds, const std::string& what) {
  if (holds) return;
  std::ofstream(file("violations"), std::ios::app) << "it must hold that: " << what << '\n';
  std::abort();
}

std::filesystem::path file(const std::string& name) { return std::filesystem::path(setting("STAND_IN")) / name; }
bool is_hip() { return state.is_hip; }
int current_device() { return state.device; }

void* reach(Address address, std::size_t bytes) {
  auto next = state.memory.upper_bound(address);
  require(next != state.memory.begin() && address + bytes <= std::prev(next)->first + std::prev(next)->second,
          "memory is allocated");
  return reinterpret_cast<void*>(address ^ kNotTheHosts);  // NOLINT(performance-no-int-to-ptr)
}

extern "C" {

int stand_in_init(unsigned flags) {
  ENTER(Needs::nothing);
  std::ostringstream parent;
  parent << std::ifstream("/proc/" + std::to_string(getppid()) + "/cmdline").rdbuf();
  require(flags == 0 && parent.str().find("--runner") != std::string::npos, "only a runner's child starts the driver");
  state.is_hip = setting("STAND_IN_VENDOR") == "amd";
  const char* chosen = std::getenv(state.is_hip ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES");
  for (int device = 0; device < (setting("STAND_IN_GPUS") == "2" ? 2 : 1); ++device) {
    if (chosen == nullptr || std::strchr(chosen, '0' + device) != nullptr) state.visible.push_back(device);
  }
  state.is_started = true;
  return state.visible.empty() ? vendor::kNoDevice : 0;
}

int stand_in_version(int* version) {
  *version = driver_version();
  return 0;
}

int stand_in_error_name(int code, const char** name) {
  static std::string text;
  *name = (text = "ERROR_" + std::to_string(code)).c_str();
  return 0;
}

int stand_in_device_count(int* count) {
  ENTER(Needs::start);
  *count = static_cast<int>(state.visible.size());
  return 0;
}

int stand_in_get_device(int* device, int ordinal) {
  ENTER(Needs::start);
  *device = ordinal;
  return 0;
}

int stand_in_device_name(char* name, int size, int /*device*/) {
  return write_text(name, size, std::getenv("STAND_IN_NAME") != nullptr ? setting("STAND_IN_NAME") : "Stand-in GPU");
}

int stand_in_device_uuid(void* uuid, int device) {
  std::memcpy(uuid, uuid_of(state.visible.at(device)).data(), 16);
  return 0;
}

int stand_in_allocate(Address* address, std::size_t bytes) {
  ENTER();
  require(bytes > 0 && !is_blocked(), "an allocation has a size, and is not made while the queue is blocked");
  std::size_t used = bytes;
  for (const auto& entry : state.memory) used += entry.second;
  if (used > (std::size_t{state.is_hip ? 576U : 320U} << 20)) return vendor::kOutOfMemory;
  *address = reinterpret_cast<Address>(mmap(nullptr, std::max<std::size_t>(bytes, 1), PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) ^
             kNotTheHosts;
  state.memory[*address] = bytes;
  return 0;
}

int stand_in_release(Address address) {
  ENTER();
  require(state.stream.empty() && state.memory.contains(address), "what is freed is allocated and idle");
  munmap(reach(address, 1), state.memory[address]);
  state.memory.erase(address);
  return 0;
}

int stand_in_upload(Address to, const void* from, std::size_t bytes, Handle stream) {
  ENTER();
  std::ofstream(file("traffic"), std::ios::app) << bytes << '\n';
  return enqueue(stream, [=] { return std::memcpy(reach(to, bytes), from, bytes), 0; });
}

int stand_in_download(void* to, Address from, std::size_t bytes, Handle stream) {
  ENTER();
  std::ofstream(file("traffic"), std::ios::app) << bytes << '\n';
  return enqueue(stream, [=] { return std::memcpy(to, reach(from, bytes), bytes), 0; });
}

int stand_in_copy(Address to, Address from, std::size_t bytes, Handle stream) {
  ENTER();
  return enqueue(stream, [=] {
    state.clock += 100;
    std::memcpy(reach(to, bytes), reach(from, bytes), bytes);
    return 0;
  });
}

int stand_in_fill(Address to, unsigned word, std::size_t words, Handle stream) {
  ENTER();
  return enqueue(stream, [=] {
    auto* start = static_cast<unsigned*>(reach(to, 4 * words));
    state.clock += 100;
    state.is_cold = words >= 64 << 20;
    if (!state.is_cold && !std::filesystem::exists(file("broken-" + std::to_string(state.device))))
      std::fill_n(start, words, word);
    return 0;
  });
}

int stand_in_fill_8_bits(Address to, unsigned char value, std::size_t count, Handle stream) {
  ENTER();
  return enqueue(stream, [=] { return std::memset(reach(to, count), value, count), 0; });
}

int stand_in_fill_16_bits(Address to, unsigned short value, std::size_t count, Handle stream) {
  ENTER();
  require(to % 2 == 0, "a fill is aligned");
  return enqueue(stream,
                 [=] { return std::fill_n(static_cast<unsigned short*>(reach(to, 2 * count)), count, value), 0; });
}

int stand_in_create_stream(Handle* stream, unsigned flags) {
  ENTER();
  require(flags == vendor::kNonBlocking, "the stream is its own");
  *stream = &state.stream;
  return 0;
}

int stand_in_synchronize(Handle stream) {
  ENTER();
  require(stream == &state.stream && state.capturing == nullptr, "a capture is not waited for");
  for (const Work& work : std::exchange(state.stream, {})) {
    state.fault = work();
    if (state.fault != 0) break;
  }
  return state.fault;
}

int stand_in_call_host(Handle stream, HostFunction function, void* data) {
  ENTER();
  state.block = std::async(std::launch::async, function, data);
  return enqueue(stream, [block = state.block] { return block.wait(), 0; });
}

int stand_in_create_event(Handle* event, unsigned flags) {
  ENTER();
  require(flags == (state.is_hip ? vendor::kEventWithoutFence : 0), "an event does not flush the caches");
  *event = &state.events.emplace_back();
  return 0;
}

int stand_in_record(Handle handle, Handle stream) {
  ENTER();
  Event& event = known(state.events, handle) = {};
  return enqueue(stream, [&event] { return event = {++state.clock, true}, 0; });
}

int stand_in_elapsed_ms(float* milliseconds, Handle start, Handle end) {
  ENTER();
  require(known(state.events, start).is_done && known(state.events, end).is_done, "events are read once they are done");
  *milliseconds = static_cast<float>((known(state.events, end).time - known(state.events, start).time) / 1e3);
  return 0;
}

int stand_in_load_module(Handle* module, const void* image) {
  ENTER();
  if (const std::string_view text = static_cast<const char*>(image);
      text.find(".version") != text.npos && !state.is_hip) {
    std::ofstream(file(text.find("fingerprint") != text.npos ? "fingerprint.ptx" : "probe.ptx")) << text;
  } else {
    require(static_cast<const Elf64_Ehdr*>(image)->e_machine == (state.is_hip ? EM_AMDGPU : EM_CUDA),
            "an object is the vendor's");
  }
  *module = &state.modules.emplace_back(Module{.shared_limit = state.is_hip ? 64U << 10 : 48U << 10});
  return 0;
}

int stand_in_unload_module(Handle module) {
  ENTER();
  return destroy(state.modules, module);
}

int stand_in_get_function(Handle* function, Handle module, const char* symbol) {
  ENTER();
  known(state.modules, module).symbol = symbol;
  *function = module;
  return 0;
}

int stand_in_begin_capture(Handle /*stream*/, int /*mode*/) {
  ENTER();
  require(state.capturing == nullptr && !is_blocked(),
          "a capture begins outside another, while the queue is not blocked");
  state.capturing = &state.graphs.emplace_back();
  return 0;
}

int stand_in_end_capture(Handle /*stream*/, Handle* graph) {
  ENTER();
  std::ofstream(file("graphs"), std::ios::app) << known(state.graphs, state.capturing).works.size() << '\n';
  *graph = &known(state.graphs, std::exchange(state.capturing, nullptr));
  return 0;
}

int stand_in_instantiate(Handle* replay, Handle graph, std::uint64_t /*flags*/) {
  ENTER();
  *replay = &state.graphs.emplace_back(Graph{known(state.graphs, graph).works, true});
  return 0;
}

int stand_in_destroy_graph(Handle graph) {
  ENTER();
  require(!known(state.graphs, graph).is_instantiated, "a graph is destroyed as what it is");
  state.graphs.remove_if([&](const Graph& one) { return &one == graph; });
  return 0;
}

int stand_in_replay(Handle handle, Handle stream) {
  ENTER();
  Graph& graph = known(state.graphs, handle);
  require(graph.is_instantiated && (std::exchange(graph.is_uploaded, true) || !is_blocked()),
          "a graph first runs while the queue is not blocked");
  for (const Work& work : graph.works) enqueue(stream, work);
  return 0;
}

int stand_in_destroy_replay(Handle replay) {
  ENTER();
  return destroy(state.graphs, replay);
}

#define EXPORT(name, cuda, hip, ...)                               \
  int cuda(__VA_ARGS__) __attribute__((alias("stand_in_" #name))); \
  int hip(__VA_ARGS__) __attribute__((alias("stand_in_" #name)));
KSWEEP_DRIVER_FUNCTIONS(EXPORT)
#define DECLARE(symbol, ...) int symbol(__VA_ARGS__);
KSWEEP_CUDA_FUNCTIONS(DECLARE)
KSWEEP_HIP_FUNCTIONS(DECLARE)
KSWEEP_HIPRTC_FUNCTIONS(DECLARE)
KSWEEP_NVML_FUNCTIONS(DECLARE)

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  const int capability = number("STAND_IN_CAPABILITY", 90);
  const std::map<int, int> attributes = {{vendor::kCapabilityMajor, capability / 10},
                                         {vendor::kCapabilityMinor, capability % 10},
                                         {vendor::kMostThreads, 1024},
                                         {vendor::kMostShared, most_shared()},
                                         {vendor::kResidentThreads, 2048},
                                         {vendor::kResidentBlocks, 32},
                                         {vendor::kMultiprocessors, 114},
                                         {vendor::kResidentShared, most_shared() + 1024}};
  *value = attributes.at(attribute);
  return 0;
}

int cuDevicePrimaryCtxRetain(Handle* context, int device) {
  ENTER(Needs::start);
  if (!setting("STAND_IN_BUSY").empty()) return vendor::kUnavailable;
  *context = &(state.retained = device);
  return 0;
}

int cuCtxSetCurrent(Handle context) {
  require(context == &state.retained, "the context was retained");
  return take_device(state.retained);
}

int cuFuncSetAttribute(Handle function, int attribute, int value) {
  ENTER();
  if (attribute != vendor::kMostDynamicShared) return 0;
  known(state.modules, function).shared_limit = value;
  return value <= most_shared() ? 0 : kInvalidValue;
}

int cuFuncSetCacheConfig(Handle function, int /*config*/) { return known(state.modules, function), 0; }

int cuLaunchKernelEx(const vendor::LaunchConfig* config, Handle function, void** parameters, void** extra) {
  ENTER();
  require(extra == nullptr, "arguments are given in one way");
  std::string extras;
  for (unsigned i = 0; i < config->attribute_count; ++i)
    extras += ' ' + std::to_string(config->attributes[i].id) + '=' + std::to_string(config->attributes[i].value[0]);
  return launch(function, config->grid, config->block, config->shared_bytes, config->stream, parameters, extras);
}

int cuTensorMapEncodeTiled(void* map, int type, unsigned rank, Address address, const std::uint64_t* shape,
                           const std::uint64_t* strides, const std::uint32_t* box, const std::uint32_t* steps,
                           int /*interleave*/, int /*swizzle*/, int /*promotion*/, int /*padding*/) {
  ENTER();
  require(reinterpret_cast<Address>(map) % 64 == 0 && address % 16 == 0 && rank == 2 && steps[1] == 1,
          "a tensor map is aligned");
  new (map) TensorMap{address, type, {shape[0], shape[1]}, strides[0], {box[0], box[1]}};
  return 0;
}

int hipGetDevicePropertiesR0600(vendor::HipProperties* properties, int /*device*/) {
  *properties = {
      .memory_bytes = std::uint64_t{192} << 30, .shared_bytes = 64 << 10, .threads = 1024, .compute_units = 304};
  return write_text(properties->architecture.data(), properties->architecture.size(), "gfx942:sramecc+:xnack-");
}

int hipSetDevice(int device) {
  ENTER(Needs::start);
  return take_device(device);
}

int hipModuleLaunchKernel(Handle function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                          unsigned depth, unsigned shared, Handle stream, void** parameters, void** extra) {
  ENTER();
  require(extra == nullptr, "arguments are given in one way");
  return launch(function, {x, y, z}, {width, height, depth}, shared, stream, parameters, "");
}

int hipModuleLaunchCooperativeKernel(Handle function, unsigned x, unsigned y, unsigned z, unsigned width,
                                     unsigned height, unsigned depth, unsigned shared, Handle stream,
                                     void** parameters) {
  ENTER();
  // ROCm 6.0 to 6.3 does not capture it.
  Graph* const graph = driver_version() < 60400000 ? std::exchange(state.capturing, nullptr) : state.capturing;
  const int code = launch(function, {x, y, z}, {width, height, depth}, shared, stream, parameters, " 2=1");
  state.capturing = graph;
  return code;
}

// It keeps the source for a test to compile, and gives a bare header for the object.
int hiprtcCreateProgram(Handle* program, const char* source, const char* name, int /*headers*/,
                        const char* const* /*texts*/, const char* const* /*names*/) {
  ENTER();
  std::ofstream(file(name)) << source;
  *program = &state;
  return 0;
}

int hiprtcCompileProgram(Handle /*program*/, int /*count*/, const char* const* /*options*/) { return 0; }
int hiprtcGetCodeSize(Handle /*program*/, std::size_t* size) { return *size = sizeof(Elf64_Ehdr), 0; }
int hiprtcGetCode(Handle /*program*/, char* code) { return new (code) Elf64_Ehdr{.e_machine = EM_AMDGPU}, 0; }
int hiprtcDestroyProgram(Handle* /*program*/) { return 0; }

int nvmlInit_v2() { return state.is_hip ? 9 : 0; }
int nvmlSystemGetDriverVersion(char* version, unsigned size) { return write_text(version, size, "570.1"); }

int nvmlDeviceGetHandleByUUID(const char* uuid, Handle* device) {
  require(std::strlen(uuid) == 40 && uuid[39] - '0' == state.device, "NVML is asked about the context's own device");
  const bool is_mig = !setting("STAND_IN_MIG").empty();
  *device = is_mig ? static_cast<Handle>(&state.device) : &state;
  return std::string_view(uuid).starts_with(is_mig ? "MIG-" : "GPU-") ? 0 : kNvmlNotFound;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(Handle instance, Handle* card) {
  require(instance == &state.device, "only a MIG instance has a card");
  *card = &state;
  return 0;
}

int nvmlDeviceGetClockInfo(Handle device, int clock, unsigned* megahertz) {
  require(device == &state, "clocks are read of a whole card");
  const bool sags = !setting("STAND_IN_TROUBLE").empty() && ++state.readings % 7 == 0;
  *megahertz = clock == vendor::kMemoryClock ? 2619 : sags ? 1400 : 1980;
  return 0;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(Handle /*device*/, std::uint64_t* reasons) {
  *reasons = 1 | (setting("STAND_IN_TROUBLE").empty() ? 0 : vendor::kPowerCap);
  return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(Handle /*device*/, unsigned* count, vendor::NvmlProcess* /*processes*/) {
  *count = setting("STAND_IN_TROUBLE").empty() ? 1 : 2;
  return 0;
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(Handle /*device*/, unsigned* count, vendor::NvmlProcess* /*processes*/) {
  *count = 0;
  return 0;
}

}  // extern "C"
}  // namespace stand_in
