# Every C++ kernel, in small sizes.
schema_version: 1
model: demo
specs: [cpu/spec.yaml]
roles: [row, extra, attention]
params: {with_torch: false}
scenarios:
  17x65: {rows: 17, cols: 65}
  129x768: {rows: 129, cols: 768}
