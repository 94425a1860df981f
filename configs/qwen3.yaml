# The Triton kernels that vLLM launches for Qwen3-8B. It is used as gpt-oss.yaml is.
model: qwen3
specs: [models/qwen3.yaml]
targets: [gfx950, sm_90]
until: compile
expected_pairs: 7

params:
  small: architecture == 'interpreter'
  heads: 4 if small else 32
  kv_heads: 2 if small else 8
  head_dim: 128
  vocab: 3000 if small else 151936
  page: 16
  max_length: 1024 if small else 40960
  max_tokens: 320 if small else 8192
  # `batch` sequences each add `step` tokens to at most `past` earlier ones.
  seqs: min(batch, 2) if small else batch
  query: min(step, 150) if small else step
  context: past // 37 if small else past
  tokens: seqs * query

scenarios:
  C0: {batch: 8, step: 1024, past: 0}
  C1: {batch: 2, step: 500, past: 4096}
  C2: {batch: 1, step: 1, past: 1023}
  C3: {batch: 64, step: 1, past: 2047}
