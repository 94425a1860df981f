# A variant's name starts with the status that it must get, if that is not `ok`.
- kernel: twice
  role: python
  language: python
  source: wrappers.py
  oracle: {source: wrappers.py, entry: oracle, language: torch}
  params: {rows: 12 if rehearses else 16384}
  timing: {rounds: 8}
  launch:
    args:
      - {name: x, dtype: fp32, shape: [rows, 32]}
      - {name: y, dtype: fp32, shape: [rows, 32], access: out}
  variants:
    eager: {entry: eager}
    plain: {entry: plain}
    descriptors: {entry: descriptors}
    mixed: {entry: mixed}
    wrong_output.row: {entry: leaves_a_row}
    wrong_output.remembers: {entry: remembers}
    input_modified.input: {entry: changes_its_input}

- kernel: reads_values
  role: python
  language: python
  source: wrappers.py
  oracle: {source: wrappers.py, entry: oracle, language: torch}
  timing: {rounds: 4}
  launch:
    args:
      - {name: x, dtype: fp32, shape: [12, 32]}
      - {name: y, dtype: fp32, shape: [12, 32], access: out}

- kernel: matmul
  role: python
  language: python
  oracle: {source: eager.py, language: torch}
  params: {size: 48 if rehearses else 1024}
  timing: {rounds: 8}
  launch:
    args:
      - {name: a, dtype: fp16, shape: [size, size]}
      - {name: b, dtype: fp16, shape: [size, size]}
      - {name: c, dtype: fp16, shape: [size, size], access: out}
  variants: {eager: {source: eager.py}, tuned: {source: example.py}}
