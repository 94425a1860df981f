# Each variant's name starts with the status that it must get.
- &faults
  kernel: cuda
  source: device_faults.h
  language: cuda
  entry: right
  oracle: {source: device_faults.py, entry: twice}
  timeout_seconds: 10
  launch:
    grid: ["cdiv(n, 64)"]
    block: [64]
    args: [&x {name: x, dtype: fp32, shape: [n]}, &y {name: y, dtype: fp32, shape: [n], access: out}, &n {name: n, dtype: i32}]
  variants:
    ok.first: {}
    out_of_bounds.past_the_end: {entry: writes_past_the_end}
    out_of_bounds.far_away: {entry: writes_far_away}
    wrong_output.guard: {entry: reads_a_guard}
    wrong_output.one_left_out: {entry: leaves_one_out}
    wrong_output.slightly: {entry: slightly_off}
    input_modified.doubled: {entry: changes_its_input}
    timed_out.endless: {entry: never_ends}
    launch_error.block: {launch: {block: [65536]}}
    launch_error.count: {launch: {args: [*x, *y]}}
    launch_error.size: {launch: {args: [*x, *y, {name: n, dtype: i64}]}}
    launch_error.kind: {launch: {args: [*x, {name: m, dtype: i64, value: 1}, *n, {<<: *y, pass: false}]}, when: target == 'opencl'}
    launch_error.memory: {launch: {args: [*x, *y, *n, {name: huge, dtype: fp32, shape: [2**38], access: scratch, pass: false}]}}
    crashed.trap: {entry: hits_a_trap, when: target != 'opencl'}
    compile_error.name: {entry: absent}
    ok.last: {entry: right_too}
- {<<: *faults, kernel: hip, language: hip}
- {<<: *faults, kernel: opencl, language: opencl}
