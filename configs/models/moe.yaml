# Routing and the experts. Choice `i` of the `tokens * top_k` goes to expert `i % experts`: `used` experts get `each`.
- kernel: _topk_forward
  module: vllm.third_party.triton_kernels.topk_details._topk_forward
  scenarios: &steps [P1, P2, P3, P4, D1, D2, D3, D4]
  oracle: {source: oracles.py, entry: route}
  launch:
    grid: ["cdiv(tokens, 32)"]
    args:
      # No two of a row are equal.
      - {name: X, dtype: bf16, shape: [tokens, experts], init: {expr: (i * 13 + i // experts * 5) % experts / 8 - 2}}
      - {name: stride_xm, expr: experts}
      - {name: PeerYvs, tuple: [{name: weights, dtype: bf16, shape: [tokens, top_k], access: out}]}
      - {name: PeerYis, tuple: [{name: chosen, dtype: i16, shape: [tokens, top_k], access: out}]}
      - {name: PeerBits, tuple: [{name: bits, dtype: u32, shape: [tokens, 1], access: out}]}
      - {name: stride_ym, expr: top_k}
      - {name: USE_PROVIDED_INDX, value: false}
      - {name: stride_rm, value: 1}
      - {name: stride_rn, expr: "cdiv(tokens, 32) * 32"}
      - {name: n_rows, expr: tokens}
      - {name: n_expts_tot, expr: experts}
      - {name: dst_offs_m, value: 0}
      - {name: APPLY_SOFTMAX, value: true}
      - {name: BLOCK_M, value: 32}
      - {name: BLOCK_N, value: 32}
      - {name: N_EXPTS_PAD, expr: experts}
      - {name: N_EXPTS_ACT, expr: top_k}

- kernel: pack_bitmatrix
  module: vllm.model_executor.layers.fused_moe.gpt_oss_triton_kernels_moe
  scenarios: *steps
  launch:
    grid: ["cdiv(tokens, 512)"]
    args:
      - {name: bitmatrix, dtype: u32, shape: [tokens, 1], access: out}
      - &chosen {name: topk_ids, dtype: i16, shape: [tokens, top_k], init: {expr: i % experts}}
      - {name: n_rows, expr: tokens}
      - {name: bm_cols, value: 1}
      - {name: n_expts_act, expr: top_k}
      - {name: BLOCK_SIZE_M, value: 512}
      - {name: BLOCK_SIZE_K, value: 32}

- kernel: _stage2_pow2
  module: vllm.third_party.triton_kernels.tensor_details.bitmatrix
  entry: _bitmatrix_metadata_compute_stage2
  scenarios: *steps
  params: &routing {choices: tokens * top_k, used: "min(choices, experts)", each: choices // used}
  launch:
    grid: ["cdiv(tokens, 32)"]
    args:
      - {name: ColSortedIndx, dtype: i32, shape: [choices], access: out}
      - {name: RowSortedIndx, dtype: i32, shape: [choices], access: out}
      - {<<: *chosen, name: NonzeroIndx}
      - {name: n_tokens, expr: tokens}
      - {name: ColPartialSum, dtype: i32, shape: ["cdiv(tokens, 32)", experts],
         init: {expr: i // experts * 32 * top_k // experts}}
      - {name: stride_pm, expr: experts}
      - {name: stride_pn, value: 1}
      - {name: ColOffs, dtype: i32, shape: [experts], init: {expr: "min(i, used) * each"}}
      - {name: TOKS_PER_ROW, expr: top_k}
      - {name: BLOCK_PER_TOK, value: 32}

# The first product gathers tokens and ends in swiglu; the second weighs the results and scatters them.
# Weights are MXFP4, in each GPU's own layout. The interpreter runs AMD's.
- kernel: _matmul_ogs
  <<: &matmul
    module: vllm.third_party.triton_kernels.matmul_ogs_details._matmul_ogs
    scenarios: *steps
    variants:
      cdna4:
        when: amd
        flags: [matrix_instr_nonkdim=16, kpack=1]
        params: {SWIZZLE_MX_VALUE: null, SWIZZLE_MX_SCALE: "'CDNA4_SCALE'"}
      hopper:
        when: not amd
        params: {SWIZZLE_MX_VALUE: "'HOPPER_VALUE'", SWIZZLE_MX_SCALE: "'HOPPER_SCALE'"}
  oracle: {source: oracles.py, entry: experts_up}
  params:
    <<: &tiling
      <<: *routing
      model_width: cdiv(hidden, 256) * 256 if amd else hidden
      expert_width: cdiv(intermediate, 256) * 256 if amd else intermediate
      amd_m: 64 if choices > 1024 else 128 if choices >= 512 else 32
      BLOCK_M: amd_m if amd else max(16, min(next_pow2(2 * each), 64 if each <= 64 else 128))
      BLOCK_N: (512 if choices > 1024 else 128) if amd else 256
      BLOCK_K: 256 if amd else 128
      tiles: cdiv(each, BLOCK_M)
      grid_m: choices if choices <= experts else cdiv(choices - experts + 1, BLOCK_M) + experts - 1
      grid_n: cdiv(N, BLOCK_N)
      w_rows: N if amd else N // 4
      w_cols: K // 2 if amd else 2 * K
      scale_rows: cdiv(N, 256) * 8
      scale_cols: cdiv(K, BLOCK_K) * BLOCK_K
      y_cols: N // ACTIVATION_REDUCTION_N
    K: model_width
    N: 2 * expert_width
    x_rows: tokens
    ACTIVATION_REDUCTION_N: 2
  launch:
    <<: &tiled
      grid: [grid_m * grid_n]
      num_warps: 4 if amd and choices <= 1024 else 8
      num_stages: 2 if amd else 4
    args:
      - {name: GatherIndx, dtype: i32, shape: [choices], init: {expr: (i % each * used + i // each) // top_k}}
      - {name: GatherDstIndx, dtype: i32, shape: [choices], init: &place {expr: i % used * each + i // used}}
      - {name: ScatterSrcIndx, value: null}
      - {name: num_idxs, value: null}
      - {name: WriteBackIndx, value: null}
      - {name: writeback_size, value: null}
      - {name: Gammas, value: null}
      - {name: ACTIVATION_FN, function: vllm.third_party.triton_kernels.swiglu_details._swiglu._swiglu_fn}
      - {name: activation_fn_args, tuple: [1.702, 7.0]}
      - &Y {name: Y, dtype: bf16, shape: [choices, y_cols], access: out}
      - &YPtr {name: YPtr, alias: Y}
      - &X {name: X, dtype: bf16, shape: [x_rows, K]}
      - &XPtr {name: XPtr, alias: X}
      - &W {name: W, dtype: u8, shape: [experts, w_rows, w_cols], init: {randint: [0, 256]}}
      - &WPtr {name: WPtr, alias: W}
      - &WMxScale {name: WMxScale, dtype: u8, shape: [experts, scale_rows, scale_cols],
                   init: {randint: [119, 123]}}
      - &B {name: B, dtype: fp32, shape: [experts, N]}
      - &ExptHist {name: ExptHist, dtype: i32, shape: [experts], init: {expr: each if i < used else 0}}
      - &ExptOffs {name: ExptOffs, dtype: i32, shape: [experts + 1], init: {expr: "min(i, used) * each"}}
      - &ExptTileOffs {name: ExptTileOffs, dtype: i32, shape: [experts + 1], init: {expr: "min(i, used) * tiles"}}
      - &ExptData {name: ExptData, dtype: i32, shape: [grid_m],
                   init: {expr: i % tiles * 65536 + i // tiles if i < used * tiles else -1}}
      - &stride_y_k {name: stride_y_k, expr: choices * y_cols}
      - &stride_y_z {name: stride_y_z, expr: choices * y_cols}
      - &stride_y_m {name: stride_y_m, expr: y_cols}
      - &stride_y_n {name: stride_y_n, value: 1}
      - &stride_x_z {name: stride_x_z, value: 0}
      - &stride_x_m {name: stride_x_m, expr: K}
      - &stride_x_k {name: stride_x_k, value: 1}
      - &stride_w_e {name: stride_w_e, expr: w_rows * w_cols}
      - &stride_w_k {name: stride_w_k, value: 1}
      - &stride_w_n {name: stride_w_n, expr: w_cols}
      - &stride_w_mx_e {name: stride_w_mx_e, expr: scale_rows * scale_cols}
      - &stride_w_mx_k {name: stride_w_mx_k, value: 1}
      - &stride_w_mx_n {name: stride_w_mx_n, expr: scale_cols}
      - &stride_b_e {name: stride_b_e, expr: N}
      - &N {name: N}
      - &K {name: K}
      - &K_W {name: K_W, expr: K}
      - &batch_size {name: batch_size, value: 1}
      - &grid_m {name: grid_m}
      - &grid_n {name: grid_n}
      - &N_EXPTS_TOT {name: N_EXPTS_TOT, expr: experts}
      - &BLOCK_M {name: BLOCK_M}
      - &BLOCK_N {name: BLOCK_N}
      - &BLOCK_K {name: BLOCK_K}
      - &GROUP_M {name: GROUP_M, expr: 4 if amd else 8}
      - &XCD_SWIZZLE {name: XCD_SWIZZLE, expr: 8 if amd else 1}
      - &EVEN_K {name: EVEN_K, expr: K % BLOCK_K == 0}
      - &SPLIT_K {name: SPLIT_K, value: 1}
      - &EPILOGUE_SUBTILE {name: EPILOGUE_SUBTILE, value: 1}
      - &NUM_SMS {name: NUM_SMS, value: 0}
      - &W_CACHE_MODIFIER {name: W_CACHE_MODIFIER, expr: "'.cg' if amd and BLOCK_M <= 32 else ''"}
      - &SWIZZLE_MX_VALUE {name: SWIZZLE_MX_VALUE}
      - &SWIZZLE_MX_SCALE {name: SWIZZLE_MX_SCALE}
      - &ACTIVATION_REDUCTION_N {name: ACTIVATION_REDUCTION_N}
      - &epilogue_fn_args {name: epilogue_fn_args, tuple: []}
      - &W_TRANSPOSE {name: W_TRANSPOSE, value: true}
      - &ALLOW_TF32 {name: ALLOW_TF32, value: true}
      - &X_TRANSPOSE {name: X_TRANSPOSE, value: false}
      - &EXPT_IS_INNER {name: EXPT_IS_INNER, value: false}
      - &X_IS_PADDED {name: X_IS_PADDED, value: false}
      - &W_IS_PADDED {name: W_IS_PADDED, value: false}
      - &FLEXPOINT_SATURATE_INF {name: FLEXPOINT_SATURATE_INF, value: false}
      - &PER_BATCH_W_SCALE {name: PER_BATCH_W_SCALE, value: false}
      - &PER_BATCH_OUT_SCALE {name: PER_BATCH_OUT_SCALE, value: false}
      - &PER_BATCH_ACC_SCALE {name: PER_BATCH_ACC_SCALE, value: false}
      - &INIT_OUTPUT_TO_ZERO {name: INIT_OUTPUT_TO_ZERO, value: false}
      - &YExpectedScale {name: YExpectedScale, value: null}
      - &YActualScale {name: YActualScale, value: null}
      - &YChecksumScale {name: YChecksumScale, value: null}
      - &stride_y_mx_k {name: stride_y_mx_k, value: null}
      - &stride_y_mx_z {name: stride_y_mx_z, value: null}
      - &stride_y_mx_m {name: stride_y_mx_m, value: null}
      - &stride_y_mx_n {name: stride_y_mx_n, value: null}
      - &XScale {name: XScale, value: null}
      - &XMxScale {name: XMxScale, value: null}
      - &stride_x_mx_z {name: stride_x_mx_z, value: null}
      - &stride_x_mx_m {name: stride_x_mx_m, value: null}
      - &stride_x_mx_k {name: stride_x_mx_k, value: null}
      - &WScale {name: WScale, value: null}
      - &OutAcc {name: OutAcc, value: null}
      - &stride_acc_z {name: stride_acc_z, value: null}
      - &stride_acc_m {name: stride_acc_m, value: null}
      - &stride_acc_n {name: stride_acc_n, value: null}
      - &OutAccScale {name: OutAccScale, value: null}
      - &Y_ACC_IS_Y {name: Y_ACC_IS_Y, value: null}
      - &M {name: M, value: null}
      - &Betas {name: Betas, value: null}
      - &ExptHistMax {name: ExptHistMax, value: null}
      - &out_alpha {name: out_alpha, value: null}
      - &EPILOGUE_FN {name: EPILOGUE_FN, value: null}
      - &MAX_NUM_IMPRECISE_ACC {name: MAX_NUM_IMPRECISE_ACC, value: null}
      - &X_TMA_MODE {name: X_TMA_MODE, value: null}
      - &Y_TMA_MODE {name: Y_TMA_MODE, value: null}

- kernel: _matmul_ogs@w2
  <<: *matmul
  oracle: {source: oracles.py, entry: experts_down}
  params: {<<: *tiling, K: expert_width, N: model_width, x_rows: choices, ACTIVATION_REDUCTION_N: 1}
  launch:
    <<: *tiled
    args: [
      {name: GatherIndx, value: null}, {name: GatherDstIndx, value: null},
      {name: ScatterSrcIndx, dtype: i32, shape: [choices], init: *place}, {name: num_idxs, expr: choices},
      {name: WriteBackIndx, dtype: i32, shape: [choices], init: {expr: i % each * used + i // each}},
      {name: writeback_size, expr: choices}, {name: Gammas, dtype: bf16, shape: [choices], init: rand},
      {name: ACTIVATION_FN, value: null}, {name: activation_fn_args, tuple: []},
      *Y, *YPtr, *X, *XPtr, *W, *WPtr, *WMxScale, *B, *ExptHist, *ExptOffs, *ExptTileOffs, *ExptData, *stride_y_k,
      *stride_y_z, *stride_y_m, *stride_y_n, *stride_x_z, *stride_x_m, *stride_x_k, *stride_w_e, *stride_w_k,
      *stride_w_n, *stride_w_mx_e, *stride_w_mx_k, *stride_w_mx_n, *stride_b_e, *N, *K, *K_W, *batch_size, *grid_m,
      *grid_n, *N_EXPTS_TOT, *BLOCK_M, *BLOCK_N, *BLOCK_K, *GROUP_M, *XCD_SWIZZLE, *EVEN_K, *SPLIT_K,
      *EPILOGUE_SUBTILE, *NUM_SMS, *W_CACHE_MODIFIER, *SWIZZLE_MX_VALUE, *SWIZZLE_MX_SCALE, *ACTIVATION_REDUCTION_N,
      *epilogue_fn_args, *W_TRANSPOSE, *ALLOW_TF32, *X_TRANSPOSE, *EXPT_IS_INNER, *X_IS_PADDED, *W_IS_PADDED,
      *FLEXPOINT_SATURATE_INF, *PER_BATCH_W_SCALE, *PER_BATCH_OUT_SCALE, *PER_BATCH_ACC_SCALE, *INIT_OUTPUT_TO_ZERO,
      *YExpectedScale, *YActualScale, *YChecksumScale, *stride_y_mx_k, *stride_y_mx_z, *stride_y_mx_m, *stride_y_mx_n,
      *XScale, *XMxScale, *stride_x_mx_z, *stride_x_mx_m, *stride_x_mx_k, *WScale, *OutAcc, *stride_acc_z,
      *stride_acc_m, *stride_acc_n, *OutAccScale, *Y_ACC_IS_Y, *M, *Betas, *ExptHistMax, *out_alpha, *EPILOGUE_FN,
      *MAX_NUM_IMPRECISE_ACC, *X_TMA_MODE, *Y_TMA_MODE]

- kernel: _swiglu
  module: vllm.third_party.triton_kernels.swiglu_details._swiglu
  scenarios: *steps
  oracle: {source: oracles.py, entry: swiglu}
  params: {M: tokens * top_k, N: intermediate, M_BLOCKS: "cdiv(M, 16)", N_BLOCKS: "cdiv(N, 128)"}
  launch:
    grid: ["min(M_BLOCKS * N_BLOCKS, 3 if small else 1024)"]
    args:
      - {name: Out, dtype: bf16, shape: [M, N], access: out}
      - {name: A, dtype: bf16, shape: [M, 2 * N], init: {expr: 9 * sin(i * i % 1009)}}
      - {name: OutExpectedScale, value: null}
      - {name: OutActualScale, value: null}
      - {name: OutChecksumScale, value: null}
      - {name: AScale, value: null}
      - {name: NTokens, value: null}
      - {name: alpha, value: 1.702}
      - {name: limit, value: 7.0}
      - {name: M}
      - {name: N}
      - {name: stride_am, expr: 2 * N}
      - {name: stride_an, value: 1}
      - {name: stride_outm, expr: N}
      - {name: stride_outn, value: 1}
      - {name: BLOCK_M, value: 16}
      - {name: BLOCK_N, value: 128}
      - {name: EVEN_N, expr: N % 128 == 0}
      - {name: M_BLOCKS}
      - {name: N_BLOCKS}
      - {name: flexpoint_saturate_inf, value: false}

- kernel: _masked_compaction
  module: vllm.third_party.triton_kernels.compaction_details._masked_compaction
  scenarios: *steps
  launch:
    grid: [tokens]
    args:
      - {name: Yv, dtype: bf16, shape: [tokens, top_k], init: rand}
      - {<<: *chosen, name: Yi}
      - {name: BitMask, dtype: u32, shape: [tokens, 1], init: {randint: [0, 2 ** 32]}}
      - {name: stride_bm, value: 1}
      - {name: stride_bn, expr: "cdiv(tokens, 32) * 32"}
      - {name: RetYv, dtype: bf16, shape: [tokens, top_k], access: out}
      - {name: RetYi, dtype: i16, shape: [tokens, top_k], access: out}
      - {name: sentinel, value: -1}
      - {name: K, expr: top_k}
