// Calls a variant once. It is built with a sanitizer, whose runtime must be in a process from its start.
//
//   driver PLAN CALL_LOOP [OBJECT SYMBOL]...
//
// driver_plan.h has the plan's format.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void __asan_poison_memory_region(const volatile void* start, size_t bytes) __attribute__((weak));

enum { kCannotStart = 125, kGap = 1 << 28 };
static const uint64_t kNoBuffer = UINT64_MAX;

struct Transfer {
  char* source;
  char* destination;
  uint64_t element, element_bytes, run_bytes, runs;
  uint64_t offsets[];
};

static FILE* plan;
static char** buffers;

static void need(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "%s\n", what);
  _exit(kCannotStart);
}

static void take(void* into, size_t bytes) { need(fread(into, 1, bytes, plan) == bytes, "the plan is cut short"); }

static uint64_t word(void) {
  uint64_t value = 0;
  take(&value, sizeof value);
  return value;
}

// A number, or an address in a buffer.
static uint64_t slot(void) {
  const uint64_t buffer = word();
  return word() + (buffer == kNoBuffer ? 0 : (uintptr_t)buffers[buffer]);
}

static char* read_buffer(void) {
  char* space = mmap(NULL, word() + 2 * kGap, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  need(space != MAP_FAILED, "there is no memory for the tensors");
  char* buffer = space + kGap;
  for (uint64_t ranges = word(); ranges > 0; --ranges) {
    char* start = buffer + word();
    const uint64_t bytes = word();
    need(mprotect(start, bytes, PROT_READ | PROT_WRITE) == 0, "there is no memory for the tensors");
    take(start, bytes);
  }
  for (uint64_t guards = word(); guards > 0; --guards) {
    const char* start = buffer + word();
    const uint64_t bytes = word();
    if (__asan_poison_memory_region) __asan_poison_memory_region(start, bytes);
  }
  return buffer;
}

static struct Transfer* read_transfer(void) {
  const uint64_t runs = word();
  struct Transfer* transfer = malloc(sizeof *transfer + 2 * runs * sizeof(uint64_t));
  transfer->runs = runs;
  transfer->source = (char*)slot();
  transfer->destination = (char*)slot();
  transfer->element = word();
  transfer->element_bytes = word();
  transfer->run_bytes = word();
  take(transfer->offsets, 2 * runs * sizeof(uint64_t));
  return transfer;
}

static void run_transfer(const struct Transfer* transfer) {
  for (uint64_t run = 0; run < transfer->runs; ++run) {
    char* to = transfer->destination + transfer->offsets[2 * run + 1];
    if (transfer->source) memmove(to, transfer->source + transfer->offsets[2 * run], transfer->run_bytes);
    for (uint64_t done = 0; !transfer->source && done < transfer->run_bytes; done += transfer->element_bytes)
      memcpy(to + done, &transfer->element, transfer->element_bytes);
  }
}

static void* find(const char* object, const char* symbol) {
  void* library = dlopen(object, RTLD_NOW);
  void* function = library ? dlsym(library, symbol) : NULL;
  need(function != NULL, function ? "" : dlerror());
  return function;
}

int main(int argc, char** argv) {
  need(argc >= 3 && (plan = fopen(argv[1], "rb")), "there is no plan");
  const uint64_t count = word();
  buffers = calloc(count + 1, sizeof *buffers);
  for (uint64_t i = 0; i < count; ++i) {
    buffers[i] = read_buffer();
    fprintf(stderr, "buffer %lu at %p\n", i, (void*)buffers[i]);
  }
  for (uint64_t pointers = word(); pointers > 0; --pointers) {
    void* entry = (void*)slot();
    const uint64_t address = slot();
    memcpy(entry, &address, sizeof address);
  }
  const uint64_t steps = word();
  void** functions = calloc(steps + 1, sizeof *functions);
  uint64_t* slots = calloc(word() + 1, sizeof *slots);
  char** names = argv + 3;
  for (uint64_t step = 0, used = 0; step < steps; ++step) {
    const int is_launch = word() != 0;
    functions[step] = is_launch ? find(names[0], names[1]) : (void*)run_transfer;
    names += is_launch ? 2 : 0;
    if (!is_launch) slots[used++] = (uintptr_t)read_transfer();
    for (uint64_t arguments = is_launch ? word() : 0; arguments > 0; --arguments) slots[used++] = slot();
  }
  ((void (*)(void**, uint64_t*, uint64_t))find(argv[2], "ksweep_call_loop"))(functions, slots, 1);
  _exit(0);
}
