# Operators of liger-kernel, through its public functions. docs/python.md says how to run this.
model: liger
params: {rows: 6, cols: 96}
targets: [interpreter]
until: validate
x-python: &python {language: python, source: liger_calls.py}
x-torch: &torch {language: torch, source: references.py}
x-tensors:
  - &x {name: x, dtype: fp32, shape: [rows, cols]}
  - &a {<<: *x, name: a}
  - &y {<<: *x, name: y, access: out}
  - &z {<<: *y, name: z}
  - &w {<<: *x, name: w, shape: [cols]}
  - &b {<<: *w, name: b}
  - &dw {<<: *w, name: dw, access: out}
  - &three {<<: *w, shape: [3]}
  - &bias {<<: *b, shape: [1]}
  - &alpha {<<: *bias, name: alpha}
  - &channels {<<: *x, shape: [2, rows, cols]}
  - &channel_weights {<<: *w, shape: [rows]}
  - &channel_biases {<<: *b, shape: [rows]}
  - &normed {<<: *y, shape: [2, rows, cols]}
  - &q {<<: *x, name: q, shape: [1, 2, rows, 32]}
  - &k {<<: *q, name: k}
  - &q_out {<<: *q, name: q_out, access: out}
  - &k_out {<<: *q_out, name: k_out}
  - &angles {<<: *x, name: angles, shape: [rows, 16]}
  - &labels {name: labels, dtype: i64, shape: [rows], init: {randint: [0, 40]}}
  - &weights {<<: *x, name: weights, shape: [40, cols]}
  - &losses {<<: *y, shape: [rows]}
  - &loss {<<: *y, shape: []}
  - &streams {<<: *x, name: streams, shape: [2, rows, 4, cols]}
  - &mix {<<: *x, name: mix, shape: [2, rows, 4]}
  - &mixed {<<: *y, shape: [2, rows, cols]}
  - &attended {<<: *y, shape: [rows, 4, cols]}
kernels:
  - {<<: *python, kernel: rms_norm, oracle: {<<: *torch, entry: rms_norm}, launch: {args: [*x, *w, *y]}}
  - {<<: *python, kernel: rms_norm_backward, oracle: {<<: *torch, entry: rms_norm_backward}, launch: {args: [*x, *w, *a, *y, *dw]}}
  - {<<: *python, kernel: add_rms_norm, oracle: {<<: *torch, entry: add_rms_norm}, launch: {args: [*x, *a, *w, *y, *z]}}
  - {<<: *python, kernel: modulated_rms_norm, oracle: {<<: *torch, entry: modulated_rms_norm}, launch: {args: [*x, *w, *a, *y]}}
  - {<<: *python, kernel: layer_norm, oracle: {<<: *torch, entry: layer_norm}, launch: {args: [*x, *w, *b, *y]}}
  - {<<: *python, kernel: group_norm, oracle: {<<: *torch, entry: group_norm}, launch: {args: [*channels, *channel_weights, *channel_biases, *normed]}}
  - {<<: *python, kernel: poly_norm, oracle: {<<: *torch, entry: poly_norm}, launch: {args: [*x, *three, *bias, *y]}}
  - {<<: *python, kernel: dyt, oracle: {<<: *torch, entry: dyt}, launch: {args: [*x, *alpha, *w, *b, *y]}}
  - {<<: *python, kernel: swiglu, oracle: {<<: *torch, entry: swiglu}, launch: {args: [*x, *a, *y]}}
  - {<<: *python, kernel: geglu, oracle: {<<: *torch, entry: geglu}, launch: {args: [*x, *a, *y]}}
  - {<<: *python, kernel: relu_squared, oracle: {<<: *torch, entry: relu_squared}, launch: {args: [*x, *y]}}
  - {<<: *python, kernel: softmax, oracle: {<<: *torch, entry: softmax}, launch: {args: [*x, *y]}}
  - {<<: *python, kernel: sparsemax, oracle: {<<: *torch, entry: sparsemax}, launch: {args: [*x, *y]}}
  - {<<: *python, kernel: rope, oracle: {<<: *torch, entry: rope}, launch: {args: [*q, *k, *angles, *q_out, *k_out]}}
  - {<<: *python, kernel: multimodal_rope, oracle: {<<: *torch, entry: rope}, launch: {args: [*q, *k, *angles, *q_out, *k_out]}}
  - {<<: *python, kernel: cross_entropy, oracle: {<<: *torch, entry: cross_entropy}, launch: {args: [*x, *labels, *losses]}}
  - {<<: *python, kernel: linear_cross_entropy, oracle: {<<: *torch, entry: linear_cross_entropy}, launch: {args: [*x, *weights, *labels, *loss]}}
  - {<<: *python, kernel: kl_div, oracle: {<<: *torch, entry: kl_div}, launch: {args: [*x, *a, *loss]}}
  - {<<: *python, kernel: jsd, oracle: {<<: *torch, entry: jsd}, launch: {args: [*x, *a, *loss]}}
  - {<<: *python, kernel: tvd, oracle: {<<: *torch, entry: tvd}, launch: {args: [*x, *a, *loss]}}
  - {<<: *python, kernel: embedding, oracle: {<<: *torch, entry: embedding}, launch: {args: [*weights, *labels, *y]}}
  - {<<: *python, kernel: mix_streams, oracle: {<<: *torch, entry: mix_streams}, launch: {args: [*streams, *mix, *mixed]}}
  - {<<: *python, kernel: depth_attention, oracle: {<<: *torch, entry: depth_attention}, launch: {args: [*streams, *w, *b, *attended]}}
