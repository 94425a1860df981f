# The Triton kernels that vLLM launches for gpt-oss-20b. `ops/setup --models` installs their source.
#   ksweep run configs/gpt-oss.yaml                                        compiles them
#   ksweep run configs/gpt-oss.yaml --target interpreter --until validate  runs them, at a small size
model: gpt-oss
specs: [models/attention.yaml, models/misc.yaml, models/moe.yaml]
targets: [gfx950, sm_90]
until: compile
expected_pairs: 182

params:
  small: architecture == 'interpreter'
  amd: vendor != 'nvidia'
  hidden: 96 if small else 2880
  intermediate: 160 if small else 2880
  heads: 16 if small else 64
  kv_heads: 2 if small else 8
  head_dim: 64
  window: 24 if small else 128
  experts: 32
  top_k: 4
  vocab: 3000 if small else 201088
  page: 16
  max_length: 1024 if small else 131072
  max_seqs: 4 if small else 256
  max_tokens: 64 if small else 8192
  # `batch` sequences each add `step` tokens to at most `past` earlier ones.
  seqs: min(batch, 2) if small else batch
  query: min(step, 24) if small else step
  context: past // 37 if small else past
  tokens: seqs * query

scenarios:
  # Prefill, then decode.
  P1: &P1 {batch: 1, step: 1024, past: 0}
  P2: &P2 {batch: 4, step: 512, past: 0}
  P3: &P3 {batch: 1, step: 8192, past: 0}
  P4: &P4 {batch: 3, step: 1000, past: 2048}
  D1: &D1 {batch: 1, step: 1, past: 1023}
  D2: &D2 {batch: 8, step: 1, past: 2047}
  D3: &D3 {batch: 64, step: 1, past: 1023}
  D4: &D4 {batch: 256, step: 1, past: 511}
  # Layers alternate between a sliding window and full attention.
  P1_swa: *P1
  P1_full: {<<: *P1, window: 0}
  P2_swa: *P2
  P2_full: {<<: *P2, window: 0}
  P3_swa: *P3
  P3_full: {<<: *P3, window: 0}
  P4_swa: *P4
  P4_full: {<<: *P4, window: 0}
  D1_swa: *D1
  D1_full: {<<: *D1, window: 0}
  D2_swa: *D2
  D2_full: {<<: *D2, window: 0}
  D3_swa: *D3
  D3_full: {<<: *D3, window: 0}
  D4_swa: *D4
  D4_full: {<<: *D4, window: 0}
  # Few long sequences, whose full attention is split into segments.
  X1_swa: &X1 {batch: 1, step: 1, past: 16383}
  X1_full: {<<: *X1, window: 0}
  X2_swa: &X2 {batch: 4, step: 1, past: 32767}
  X2_full: {<<: *X2, window: 0}
