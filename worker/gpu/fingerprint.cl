// Sums a hash of each word and its place, so that a device can say whether a range has changed without sending it.
// The same text is OpenCL C, CUDA and HIP, and needs no headers. On CUDA and HIP, a block has 256 threads.

#if defined(__OPENCL_VERSION__)
#define KERNEL kernel
#define GLOBAL global
#define THREAD get_global_id(0)
#define ADD(place, value) atomic_add(place, value)
#else
#define KERNEL extern "C" __attribute__((global))
#define GLOBAL
#define ADD(place, value) __atomic_fetch_add(place, value, __ATOMIC_RELAXED)
#if defined(__HIP__)
#define THREAD (__builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x())
#else
#define THREAD (__nvvm_read_ptx_sreg_ctaid_x() * 256 + __nvvm_read_ptx_sreg_tid_x())
#endif
#endif

typedef unsigned long Word;

// The threads take turns at runs of `run` words. The hash is one-to-one, so any change to one word changes the sums.
KERNEL void fingerprint(GLOBAL const Word* words, GLOBAL unsigned* sums, Word first, Word end, Word key, Word slot,
                        Word threads, Word run) {
  unsigned low = 0;
  unsigned high = 0;
  for (Word start = first + THREAD * run; start < end; start += threads * run) {
    const Word stop = start + run < end ? start + run : end;
    for (Word i = start; i < stop; ++i) {
      Word hash = words[i] ^ (key + i * 0x9e3779b97f4a7c15UL);
      hash = (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93UL;
      hash = (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93UL;
      high += (unsigned)(hash >> 32);
      low += (unsigned)(hash ^ (hash >> 32));
    }
  }
  if (low != 0) ADD(&sums[2 * slot], low);
  if (high != 0) ADD(&sums[2 * slot + 1], high);
}
