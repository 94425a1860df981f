- kernel: _fwd_kernel
  module: vllm.v1.attention.ops.prefix_prefill
  scenarios: [C0, C1]
  oracle: {source: oracles.py, entry: prefix_prefill}
  params: {pages: "cdiv(context + query, 2 * page) * 2", x: 8}
  launch:
    grid: [seqs, heads, "cdiv(query, 128)"]
    num_stages: 1
    args:
      - {name: Q, dtype: bf16, shape: [tokens, heads, head_dim]}
      - {name: K, dtype: bf16, shape: [tokens, kv_heads, head_dim]}
      - {name: V, dtype: bf16, shape: [tokens, kv_heads, head_dim]}
      - {name: K_cache, dtype: bf16, shape: [seqs * pages, kv_heads, head_dim // x, page, x]}
      - {name: V_cache, dtype: bf16, shape: [seqs * pages, kv_heads, head_dim, page]}
      - {name: Out, dtype: bf16, shape: [tokens, heads, head_dim], access: out}
      - {name: B_Loc, dtype: i32, shape: [seqs, pages], init: {expr: seqs * pages - 1 - i}}
      - {name: B_Start_Loc, dtype: i32, shape: [seqs + 1], init: {expr: i * query}}
      - {name: B_Seqlen, dtype: i32, shape: [seqs], init: {expr: query + context - i * 7 % (context + 1)}}
      - {name: k_scale, dtype: fp32, shape: [1], init: ones}
      - {name: v_scale, dtype: fp32, shape: [1], init: ones}
      - {name: sink_ptr, value: null}
      - {name: sm_scale, expr: head_dim ** -0.5}
      - {name: out_scale_inv, value: 1.0}
      - {name: x}
      - {name: stride_b_loc_b, expr: pages}
      - {name: stride_b_loc_s, value: 1}
      - {name: stride_qbs, expr: heads * head_dim}
      - {name: stride_qh, expr: head_dim}
      - {name: stride_qd, value: 1}
      - {name: stride_kbs, expr: kv_heads * head_dim}
      - {name: stride_kh, expr: head_dim}
      - {name: stride_kd, value: 1}
      - {name: stride_vbs, expr: kv_heads * head_dim}
      - {name: stride_vh, expr: head_dim}
      - {name: stride_vd, value: 1}
      - {name: stride_obs, expr: heads * head_dim}
      - {name: stride_oh, expr: head_dim}
      - {name: stride_od, value: 1}
      - {name: stride_k_cache_bs, expr: kv_heads * head_dim * page}
      - {name: stride_k_cache_h, expr: head_dim * page}
      - {name: stride_k_cache_d, expr: page * x}
      - {name: stride_k_cache_bl, expr: x}
      - {name: stride_k_cache_x, value: 1}
      - {name: stride_v_cache_bs, expr: kv_heads * head_dim * page}
      - {name: stride_v_cache_h, expr: head_dim * page}
      - {name: stride_v_cache_d, expr: page}
      - {name: stride_v_cache_bl, value: 1}
      - {name: num_queries_per_kv, expr: heads // kv_heads}
      - {name: IN_PRECISION, value: null}
      - {name: BLOCK_M, value: 128}
      - {name: BLOCK_N, value: 64}
      - {name: BLOCK_DMODEL, expr: head_dim}
      - {name: BLOCK_DMODEL_PADDED, expr: next_pow2(head_dim)}
      - {name: BLOCK_SIZE, value: 32}
      - {name: PHYSICAL_BLOCK_SIZE, expr: page}
      - {name: SLIDING_WINDOW, value: 0}
      - {name: num_unroll_cache, value: 4}
      - {name: num_unroll_request, value: 1}
      - {name: SKIP_DECODE, value: true}
      - {name: USE_SINKS, value: false}
      - {name: USE_FP8, value: false}
      # The defaults depend on the GPU, and matter only with USE_FP8.
      - {name: FP8_MIN, value: -448.0}
      - {name: FP8_MAX, value: 448.0}

- kernel: _topk_topp_kernel
  module: vllm.v1.sample.ops.topk_topp_triton
  scenarios: [C0]
  check: {source: oracles.py, entry: top_k_top_p}
  params: {programs: "min(seqs, 132 if vendor == 'nvidia' else 256)"}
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

- kernel: _compute_slot_mapping_kernel
  module: vllm.v1.worker.block_table
  params: {pages: max_length // page}
  launch:
    grid: [seqs + 1]
    args:
      - {name: num_tokens, expr: tokens}
      - {name: max_num_tokens, expr: max_tokens}
      - {name: query_start_loc_ptr, dtype: i32, shape: [seqs + 1], init: {expr: i * query}}
      - {name: positions_ptr, dtype: i64, shape: [tokens], init: {expr: context + i % query}}
      - {name: block_table_ptr, dtype: i32, shape: [seqs, pages], init: arange}
      - {name: block_table_stride, expr: pages}
      - {name: block_size, expr: page}
      - {name: slot_mapping_ptr, dtype: i64, shape: [max_tokens], access: out}
      - {name: TOTAL_CP_WORLD_SIZE, value: 1}
      - {name: TOTAL_CP_RANK, value: 0}
      - {name: CP_KV_CACHE_INTERLEAVE_SIZE, value: 1}
      - {name: PAD_ID, value: -1}
      - {name: BLOCK_SIZE, value: 1024}
