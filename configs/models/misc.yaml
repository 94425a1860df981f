# Norms, rope, and the bookkeeping of a step. Request `i` of a batch has slot `max_seqs - 1 - i` of the runner's state.
- kernel: _rms_norm_kernel
  module: vllm.model_executor.layers.batch_invariant
  scenarios: &steps [P1, P2, P3, P4, D1, D2, D3, D4]
  oracle: {source: oracles.py, entry: rms_norm}
  launch:
    grid: [tokens]
    args:
      - {name: input_ptr, dtype: bf16, shape: [tokens, hidden]}
      - {name: weight_ptr, dtype: bf16, shape: [hidden]}
      - {name: output_ptr, dtype: bf16, shape: [tokens, hidden], access: out}
      - {name: input_row_stride, expr: hidden}
      - {name: output_row_stride, expr: hidden}
      - {name: n_cols, expr: hidden}
      - &eps {name: eps, value: 1.0e-5}
      - &block {name: BLOCK_SIZE, value: 1024}

- kernel: _fused_add_rmsnorm_kernel
  <<: &add_norm
    source: own_kernels.py
    entry: add_rms_norm
    scenarios: *steps
    oracle: {source: oracles.py, entry: add_rms_norm}
    launch:
      grid: [tokens]
      num_warps: 8
      args:
        - {name: x, dtype: bf16, shape: [tokens, hidden]}
        - {name: residual, dtype: bf16, shape: [tokens, hidden]}
        - {name: weight, dtype: bf16, shape: [hidden]}
        - {name: total, dtype: bf16, shape: [tokens, hidden], access: out}
        - {name: y, dtype: bf16, shape: [tokens, width], access: out}
        - *eps
        - {name: cols, expr: hidden}
        - {name: WIDTH, expr: width}
        - {name: BLOCK, expr: next_pow2(width)}
  params: {width: hidden}

- kernel: _prepare_prefill_inputs_kernel
  <<: &batch {module: vllm.v1.worker.gpu.input_batch, scenarios: *steps}
  oracle: {source: oracles.py, entry: prefill_inputs}
  launch:
    grid: [seqs]
    args:
      - &input_ids {name: input_ids_ptr, dtype: i32, shape: [max_tokens], access: inout}
      - {name: next_prefill_tokens_ptr, dtype: i32, shape: [max_seqs], access: inout}
      - &slots {name: idx_mapping_ptr, dtype: i32, shape: [seqs], init: {expr: max_seqs - 1 - i}}
      - &starts {name: query_start_loc_ptr, dtype: i32, shape: [seqs + 1], init: {expr: i * query}}
      - &history {name: all_token_ids_ptr, dtype: i32, shape: [max_seqs, max_length], init: {randint: [0, vocab]}}
      - &history0 {name: all_token_ids_stride, expr: max_length}
      # In a prefill step, every other prompt goes on in the next. In a decode step, one sequence is on its prompt's
      # last token, since the kernel would otherwise have nothing to write.
      - &prompts {name: prefill_lens_ptr, dtype: i32, shape: [max_seqs],
                  init: {expr: context // 2 if query == 1 and i < max_seqs - 1 else context + query + i % 2 * 5 * (query > 1)}}
      - &computed {name: num_computed_tokens_ptr, dtype: i32, shape: [max_seqs], init: {expr: context}}
      - *block

- kernel: _prepare_pos_seq_lens_kernel
  <<: *batch
  launch:
    grid: [seqs + 1]
    args:
      - {name: pos_ptr, dtype: i64, shape: [tokens], access: out}
      - {name: seq_lens_ptr, dtype: i32, shape: [max_seqs], access: out}
      - *slots
      - *starts
      - *computed
      - {name: max_num_reqs, expr: max_seqs}
      - *block

- kernel: _combine_sampled_and_draft_tokens_kernel
  <<: *batch
  launch:
    grid: [seqs]
    args:
      - *input_ids
      - *slots
      - &last {name: last_sampled_tokens_ptr, dtype: i64, shape: [max_seqs, 1], init: {randint: [0, vocab]}}
      - *starts
      - &lengths {name: seq_lens_ptr, dtype: i32, shape: [seqs], init: {expr: context + query}}
      - &prompt {<<: *prompts, name: prefill_len_ptr,
                 init: {expr: context // 2 if query == 1 else context + query + i % 2 * 5}}
      - {name: draft_tokens_ptr, dtype: i64, shape: [max_seqs, 1]}
      - {name: draft_tokens_stride, value: 1}
      - &logit_starts {name: cu_num_logits_ptr, dtype: i32, shape: [seqs + 1], init: arange}
      - {name: logits_indices_ptr, dtype: i64, shape: [seqs], access: out}
      - {name: BLOCK_SIZE, value: 1}

- kernel: _get_num_sampled_and_rejected_kernel
  <<: *batch
  launch:
    grid: [seqs]
    args:
      - {name: num_sampled_ptr, dtype: i32, shape: [seqs], init: ones, access: inout}
      - {name: num_rejected_ptr, dtype: i32, shape: [seqs], access: out}
      - *lengths
      - *logit_starts
      - *slots
      - *prompt

- kernel: _post_update_kernel
  <<: *batch
  launch:
    grid: [seqs]
    num_warps: 1
    args:
      - *slots
      - {<<: *computed, access: inout}
      - {<<: *last, access: inout}
      - {name: output_bin_counts_ptr, dtype: i32, shape: [max_seqs, vocab], access: inout}
      - {name: output_bin_counts_stride, expr: vocab}
      - {name: sampled_tokens_ptr, dtype: i64, shape: [seqs, 1], init: {randint: [0, vocab]}}
      - {name: sampled_tokens_stride, value: 1}
      - {name: num_sampled_ptr, dtype: i32, shape: [seqs], init: ones}
      - {name: num_rejected_ptr, dtype: i32, shape: [seqs]}
      - *starts
      - {<<: *history, access: inout}
      - *history0
      - {name: total_len_ptr, dtype: i32, shape: [max_seqs], init: {expr: context + query}, access: inout}

# There is one block table for the layers with a window, and one for the others.
- kernel: _gather_block_tables_kernel
  <<: &tables {module: vllm.v1.worker.gpu.block_table, scenarios: *steps, params: {pages: max_length // page}}
  launch:
    grid: [2, next_pow2(seqs)]
    args:
      - {<<: *slots, name: batch_idx_to_req_idx}
      - &swa {name: swa, dtype: i32, shape: [max_seqs, pages], init: arange, pass: false}
      - &full {<<: *swa, name: full, init: {expr: max_seqs * pages + i}}
      - {<<: *swa, name: batch_swa, init: ones, access: inout}
      - {<<: *swa, name: batch_full, init: ones, access: inout}
      - {name: src_block_table_ptrs, pointers: [swa, full]}
      - {name: dst_block_table_ptrs, pointers: [batch_swa, batch_full]}
      - &table_strides {name: block_table_strides, dtype: i64, shape: [2], init: {expr: pages}}
      - {name: num_blocks_ptr, dtype: i32, shape: [2, max_seqs], init: {expr: "cdiv(context + query, page)"}}
      - {name: num_blocks_stride, expr: max_seqs}
      - {name: num_reqs, expr: seqs}
      - {name: max_num_blocks, expr: pages}
      - *block

- kernel: _compute_slot_mappings_kernel
  <<: *tables
  launch:
    grid: [2, seqs + 1]
    args:
      - {name: max_num_tokens, expr: max_tokens}
      - {<<: *slots, name: idx_mapping}
      - {<<: *starts, name: query_start_loc}
      - &positions {name: pos, dtype: i64, shape: [tokens], init: {expr: context + i % query}}
      - *swa
      - *full
      - {name: block_table_ptrs, pointers: [swa, full]}
      - *table_strides
      - {name: block_sizes, dtype: i32, shape: [2], init: {expr: page}}
      - {name: slot_mappings_ptr, dtype: i64, shape: [2, max_tokens], access: out}
      - {name: slot_mappings_stride, expr: max_tokens}
      - {name: cp_rank, value: 0}
      - {name: CP_SIZE, value: 1}
      - {name: CP_INTERLEAVE, value: 1}
      - {name: PAD_ID, value: -1}
      - {name: TRITON_BLOCK_SIZE, value: 1024}

- kernel: _topk_topp_kernel
  module: vllm.v1.sample.ops.topk_topp_triton
  scenarios: *steps
  check: {source: oracles.py, entry: top_k_top_p}
  params: {programs: "min(seqs, 256 if amd else 132)"}
  launch:
    grid: [programs]
    args:
      - {name: LOGITS, dtype: fp32, shape: [seqs, vocab], access: inout}
      - {name: BUFFER, dtype: fp32, shape: [programs, vocab], access: scratch}
      # These two only guess where to start the search. They approximate vLLM's tables.
      - {name: PERCENTILE_TO_STD_TABLE, dtype: fp32, shape: [200],
         init: {expr: 4.91 * (((199.5 - i) / 200) ** 0.14 - ((i + 0.5) / 200) ** 0.14)}}
      - {name: NORMAL_CDF_TO_SIGMA_TABLE, dtype: fp32, shape: [200], init: {expr: 3.65 - i / 40}}
      - {name: K, dtype: i32, shape: [seqs], init: {expr: 20 + i % 4 * 10}}
      - {name: P, dtype: fp32, shape: [seqs], init: {expr: 0.95}}
      - {name: BATCH_SIZE, expr: seqs}
      - {name: VOCAB_SIZE, expr: vocab}
      - {name: MASK_VALUE, value: -.inf}
      - {name: BLOCK_SIZE, value: 8192}
      - {name: BLOCK_SIZE_TRUNC, value: 4096}
      - {name: TOPK_ENABLED, value: true}
      - {name: TOPP_ENABLED, value: true}

# Its rows are padded with zeros, to the width that the experts' weights have.
- {<<: *add_norm, kernel: _fused_add_rmsnorm_pad, params: {width: "cdiv(hidden, 256) * 256"}}

- kernel: _rope_kernel_cached_thd_2c_gqa_onehead_fwd
  <<: &rope
    source: own_kernels.py
    scenarios: *steps
    oracle: {source: oracles.py, entry: rope}
  entry: rope_by_head
  launch:
    grid: ["cdiv(tokens, 32)", heads + kv_heads]
    args: &rope_args
      - {name: q, dtype: bf16, shape: [tokens, heads, head_dim], access: inout}
      - {name: k, dtype: bf16, shape: [tokens, kv_heads, head_dim], access: inout}
      - {name: cos, dtype: bf16, shape: [max_length, head_dim // 2],
         init: {expr: cos(i // (head_dim // 2) * 150000 ** (-2 * (i % (head_dim // 2)) / head_dim))}}
      - {name: sin, dtype: bf16, shape: [max_length, head_dim // 2],
         init: {expr: sin(i // (head_dim // 2) * 150000 ** (-2 * (i % (head_dim // 2)) / head_dim))}}
      - *positions
      - {name: tokens}
      - {name: HEADS, expr: heads}
      - {name: KV_HEADS, expr: kv_heads}
      - {name: HALF, expr: head_dim // 2}
      - {name: BLOCK, value: 32}

- kernel: _rope_kernel_cached_thd_2c_gqa_fwd
  <<: *rope
  entry: rope_by_group
  launch: {grid: ["cdiv(tokens, 32)", kv_heads], args: *rope_args}
