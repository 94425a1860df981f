# Paged attention with sinks. A scalar with no value has that of the param of its name.
- kernel: kernel_unified_attention_2d
  <<: &attention
    module: vllm.v1.attention.ops.triton_unified_attention
    oracle: oracles.py
    params:
      pages: cdiv(context + query, 2 * page) * 2
      BLOCK_M: 16
      BLOCK_Q: BLOCK_M // (heads // kv_heads)
      TILE_SIZE: 16
      segments: 16
  scenarios: [P1_swa, P1_full, P2_swa, P2_full, P3_swa, P3_full, P4_swa, P4_full, D1_swa, D1_full, D2_swa, D2_full,
              D3_swa, D3_full, D4_swa, D4_full, X1_swa, X2_swa]
  launch:
    grid: [tokens // BLOCK_Q + seqs, kv_heads]
    args:
      - &output {name: output_ptr, dtype: bf16, shape: [tokens, heads, head_dim], access: out}
      - &query {name: query_ptr, dtype: bf16, shape: [tokens, heads, head_dim]}
      - &keys {name: key_cache_ptr, dtype: bf16, shape: [seqs * pages, page, kv_heads, head_dim]}
      - &values {name: value_cache_ptr, dtype: bf16, shape: [seqs * pages, page, kv_heads, head_dim]}
      - &sinks {name: sink_ptr, dtype: bf16, shape: [heads]}
      - &table {name: block_tables_ptr, dtype: i32, shape: [seqs, pages], init: {expr: seqs * pages - 1 - i}}
      - &lengths {name: seq_lens_ptr, dtype: i32, shape: [seqs], init: {expr: query + context - i * 7 % (context + 1)}}
      - &starts {name: query_start_len_ptr, dtype: i32, shape: [seqs + 1], init: {expr: i * query}}
      - &k_scale {name: k_scale, dtype: fp32, shape: [seqs, kv_heads], init: ones}
      - &v_scale {name: v_scale, dtype: fp32, shape: [seqs, kv_heads], init: ones}
      - &scale {name: scale, expr: head_dim ** -0.5}
      - &seqs {name: num_seqs, expr: seqs}
      - &heads {name: num_query_heads, expr: heads}
      - &group {name: num_queries_per_kv, expr: heads // kv_heads}
      - &table0 {name: block_table_stride, expr: pages}
      - &q0 {name: query_stride_0, expr: heads * head_dim}
      - &q1 {name: query_stride_1, expr: head_dim}
      - &k0 {name: stride_k_cache_0, expr: page * kv_heads * head_dim}
      - &k1 {name: stride_k_cache_1, expr: kv_heads * head_dim}
      - &k2 {name: stride_k_cache_2, expr: head_dim}
      - &k3 {name: stride_k_cache_3, value: 1}
      - &v0 {name: stride_v_cache_0, expr: page * kv_heads * head_dim}
      - &v1 {name: stride_v_cache_1, expr: kv_heads * head_dim}
      - &v2 {name: stride_v_cache_2, expr: head_dim}
      - &v3 {name: stride_v_cache_3, value: 1}
      - &page {name: BLOCK_SIZE, expr: page}
      - &dim {name: HEAD_SIZE, expr: head_dim}
      - &padded {name: HEAD_SIZE_PADDED, expr: next_pow2(head_dim)}
      - &block_q {name: BLOCK_Q}
      - &block_m {name: BLOCK_M}
      - &window {name: SLIDING_WINDOW, expr: window}
      - &use_sinks {name: USE_SINKS, value: true}
      - &alibi {name: alibi_slopes_ptr, value: null}
      - &use_alibi {name: USE_ALIBI_SLOPES, value: false}
      - &use_sqrt {name: USE_ALIBI_SQRT, value: false}
      - &bias {name: qq_bias_ptr, value: null}
      - &bias0 {name: qq_bias_stride_0, value: 0}
      - &use_bias {name: USE_QQ_BIAS, value: false}
      - &softcap {name: softcap, value: 0}
      - &use_softcap {name: USE_SOFTCAP, value: false}
      - &ranges {name: mm_prefix_range_ptr, value: null}
      - &max_ranges {name: MAX_MM_RANGES, value: 0}
      - &use_ranges {name: USE_MM_PREFIX, value: false}
      - {name: TILE_SIZE, value: 32}
      - {name: out_scale, value: 1.0}
      - &out0 {name: output_stride_0, expr: heads * head_dim}
      - &out1 {name: output_stride_1, expr: head_dim}
      - &fp8 {name: USE_FP8, value: false}
      # The defaults depend on the GPU, and matter only with USE_FP8.
      - &fp8_min {name: FP8_MIN, value: -448.0}
      - &fp8_max {name: FP8_MAX, value: 448.0}

- kernel: kernel_unified_attention_3d
  <<: *attention
  scenarios: [X1_full, X2_full]
  launch:
    grid: [tokens // BLOCK_Q + seqs, kv_heads, segments]
    args: [
      # Segments past a sequence's end are not written.
      {name: segm_output_ptr, dtype: fp32, shape: [tokens, heads, segments, head_dim], access: inout},
      {name: segm_max_ptr, dtype: fp32, shape: [tokens, heads, segments], access: inout},
      {name: segm_expsum_ptr, dtype: fp32, shape: [tokens, heads, segments], access: inout},
      &tile {name: TILE_SIZE}, &segments {name: NUM_SEGMENTS_PER_SEQ, expr: segments},
      *query, *keys, *values, *sinks, *table, *lengths, *starts, *k_scale, *v_scale, *scale, *seqs, *heads, *group,
      *table0, *q0, *q1, *k0, *k1, *k2, *k3, *v0, *v1, *v2, *v3, *page, *dim, *padded, *block_q, *block_m, *window,
      *use_sinks, *alibi, *use_alibi, *use_sqrt, *bias, *bias0, *use_bias, *softcap, *use_softcap, *ranges,
      *max_ranges, *use_ranges]

- kernel: reduce_segments
  <<: *attention
  scenarios: [X1_full, X2_full]
  launch:
    grid: [tokens, heads]
    args: [
      {name: segm_output_ptr, dtype: fp32, shape: [tokens, heads, segments, head_dim]},
      {name: segm_max_ptr, dtype: fp32, shape: [tokens, heads, segments]},
      {name: segm_expsum_ptr, dtype: fp32, shape: [tokens, heads, segments], init: {expr: 1 + i * 7 % 13}},
      {name: out_scale_inv, value: 1.0},
      *output, *out0, *out1, *lengths, *starts, *seqs, *heads, *table0, *dim, *padded, *block_q, *tile, *segments,
      *fp8, *fp8_min, *fp8_max]
