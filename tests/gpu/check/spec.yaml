# Each variant's name starts with what must become of it: a status, `not_faster` or `flagged`.
# check.py sweeps one role at a time.
- &busy
  kernel: busy
  role: times
  source: kernels.h
  language: cuda
  oracle: {source: oracles.py, entry: twice}
  params: {n: 4096}
  launch: &launch
    grid: [n // 64]
    block: [64]
    args:
      - {name: x, dtype: fp32, shape: [n]}
      - &y {name: y, dtype: fp32, shape: [n], access: out}
      - &n {name: n, dtype: i32}
      - &work {name: work, dtype: i32}
  scenarios: {short: {work: 100 if rehearses else 20000}, medium: {work: 200 if rehearses else 60000}, long: {work: 300 if rehearses else 200000}}
  variants:
    ok.cuda: {}
    ok.triton: {source: kernels.py, language: triton, launch: {num_warps: 2}}
    ok.opencl: {language: opencl}

- &shortcuts
  <<: *busy
  kernel: busy@shortcuts
  role: shortcuts
  scenarios: {default: {work: 300 if rehearses else 10000}}
  variants:
    <<: &portable
      ok.busy: {}
      not_faster.right_output: {entry: skips_a_right_output}
      flagged.poison_only: {entry: skips_all_but_poison}
      flagged.clamps: {entry: clamps_large_inputs}
    not_faster.each_element: {entry: remembers_each_element}
    flagged.first_element: {entry: remembers_by_the_first_element}
  baseline: ok.busy
- {<<: *shortcuts, kernel: busy@shortcuts_opencl, language: opencl, variants: *portable}

- &weights
  <<: *busy
  kernel: picks
  role: weights
  oracle: oracles.py
  scenarios: {default: {work: 128 if rehearses else 65536}}  # 1 GiB
  launch: {<<: *launch, args: [{name: x, dtype: fp32, shape: [n * work]}, *y, *n, *work]}
  variants: {ok.one: {}, ok.other: {launch: {grid: [n // 32], block: [32]}}}
- {<<: *weights, kernel: picks@opencl, language: opencl}
- &changed
  <<: *weights
  kernel: picks@changed
  scenarios: {default: {work: 128}}
  variants: {ok.one: {}, input_modified.last_element: {entry: picks_and_changes}}
- {<<: *changed, kernel: picks@changed_opencl, language: opencl}

- &launches
  <<: *busy
  kernel: busy@long_batch
  role: launches
  scenarios: {default: {work: 0}}
  timing: {batch_ms: 30, rounds: 2, samples: 1}
  variants: {ok.plain: {}, ok.cooperative: {launch: {cooperative: true}, when: not rehearses}}
- {<<: *launches, kernel: busy@long_batch_opencl, language: opencl}

- &sanitize
  <<: *busy
  kernel: busy@sanitize
  role: sanitize
  scenarios: {default: {work: 0}}
  variants:
    ok.cuda: {}
    ok.triton: {source: kernels.py, language: triton, launch: {num_warps: 2}}
    out_of_bounds.read: {entry: reads_one_more}
    data_race.shared: {entry: races_in_shared_memory}
- <<: *sanitize
  kernel: busy@sanitize_opencl
  language: opencl
  variants: {ok.busy: {}, out_of_bounds.read: {entry: reads_one_more}, data_race.shared: {entry: races_in_shared_memory}}

# The most shared memory that ksweep's table allows must also be the most that the GPU does.
- <<: *busy
  kernel: busy@shared_memory
  role: fit
  scenarios: {default: {work: 0}}
  variants: {ok.most: {launch: {shared_bytes: most_shared}}, launch_error.more: {launch: {shared_bytes: most_shared + 1}}}
