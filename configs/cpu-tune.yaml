# The tiles of a matrix product: 240 points.
schema_version: 1
model: cpu-tune
specs: [cpu/tune.yaml]
scenarios:
  192x192: {n: 192}
