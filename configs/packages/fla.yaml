# Operators of flash-linear-attention (fla-core), through its public functions. docs/python.md says how to run this.
model: fla
params: {time: 20, heads: 2, width: 16}
targets: [interpreter]
until: validate
x-python: &python {language: python, source: fla_calls.py}
x-torch: &torch {language: torch, source: references.py}
x-tensors:
  - &x {name: x, dtype: fp32, shape: [1, time, width]}
  - &a {<<: *x, name: a}
  - &y {<<: *x, name: y, access: out}
  - &w {<<: *x, name: w, shape: [width]}
  - &b {<<: *w, name: b}
  - &per_token {<<: *y, shape: [1, time]}
  - &taps {<<: *x, name: taps, shape: [width, 4]}
  - &q {<<: *x, name: q, shape: [1, time, heads, width]}
  - &k {<<: *q, name: k}
  - &v {<<: *q, name: v}
  - &gates {<<: *q, name: gates}
  - &gate {<<: *q, name: gate, shape: [1, time, heads]}
  - &o {<<: *q, name: o, access: out}
  - &pooled {<<: *o, shape: [1, "cdiv(time, 16)", heads, width]}
  - &angles {<<: *x, name: angles, shape: [time, width // 2]}
kernels:
  - {<<: *python, kernel: rms_norm, oracle: {<<: *torch, entry: rms_norm}, launch: {args: [*x, *w, *y]}}
  - {<<: *python, kernel: layer_norm, oracle: {<<: *torch, entry: layer_norm}, launch: {args: [*x, *w, *b, *y]}}
  - {<<: *python, kernel: gated_rms_norm, oracle: {<<: *torch, entry: gated_rms_norm}, launch: {args: [*x, *a, *w, *y]}}
  - {<<: *python, kernel: l2_norm, oracle: {<<: *torch, entry: l2_norm}, launch: {args: [*x, *y]}}
  - {<<: *python, kernel: swiglu, oracle: {<<: *torch, entry: swiglu}, launch: {args: [*x, *a, *y]}}
  - {<<: *python, kernel: sigmoid, oracle: {<<: *torch, entry: sigmoid}, launch: {args: [*x, *y]}}
  - {<<: *python, kernel: log_sigmoid, oracle: {<<: *torch, entry: log_sigmoid}, launch: {args: [*x, *y]}}
  - {<<: *python, kernel: swish, oracle: {<<: *torch, entry: swish}, launch: {args: [*x, *y]}}
  - {<<: *python, kernel: softmax, oracle: {<<: *torch, entry: softmax}, launch: {args: [*x, *y]}}
  - {<<: *python, kernel: log_sum_exp, oracle: {<<: *torch, entry: log_sum_exp}, launch: {args: [*x, *per_token]}}
  - {<<: *python, kernel: cumulative_sum, oracle: {<<: *torch, entry: cumulative_sum}, launch: {args: [*x, *y]}}
  - {<<: *python, kernel: cumulative_sum_in_chunks, oracle: {<<: *torch, entry: cumulative_sum_in_chunks}, launch: {args: [*x, *y]}}
  - {<<: *python, kernel: mean_pooling, oracle: {<<: *torch, entry: mean_pooling}, launch: {args: [*q, *pooled]}}
  - {<<: *python, kernel: token_shift, oracle: {<<: *torch, entry: token_shift}, launch: {args: [*x, *y]}}
  - {<<: *python, kernel: causal_conv, oracle: {<<: *torch, entry: causal_conv}, launch: {args: [*x, *taps, *y]}}
  - {<<: *python, kernel: rope_by_time, oracle: {<<: *torch, entry: rope_by_time}, launch: {args: [*q, *angles, *o]}}
  - {<<: *python, kernel: hgrn, oracle: {<<: *torch, entry: hgrn}, launch: {args: [*x, *a, *y]}}
  - {<<: *python, kernel: linear_attention, oracle: {<<: *torch, entry: linear_attention}, launch: {args: [*q, *k, *v, *o]}}
  - {<<: *python, kernel: retention, oracle: {<<: *torch, entry: retention}, launch: {args: [*q, *k, *v, *o]}}
  - {<<: *python, kernel: gla, oracle: {<<: *torch, entry: gla}, launch: {args: [*q, *k, *v, *gates, *o]}}
  - {<<: *python, kernel: simple_gla, oracle: {<<: *torch, entry: simple_gla}, launch: {args: [*q, *k, *v, *gate, *o]}}
  - {<<: *python, kernel: delta_rule, oracle: {<<: *torch, entry: delta_rule}, launch: {args: [*q, *k, *v, *gate, *o]}}
  - {<<: *python, kernel: gated_delta_rule, oracle: {<<: *torch, entry: gated_delta_rule}, launch: {args: [*q, *k, *v, *gate, *o]}}
  - {<<: *python, kernel: simple_gla_in_chunks, oracle: {<<: *torch, entry: simple_gla}, launch: {args: [*q, *k, *v, *gate, *o]}}
  - {<<: *python, kernel: attention, oracle: {<<: *torch, entry: attention}, launch: {args: [*q, *k, *v, *o]}}
