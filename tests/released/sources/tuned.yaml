model: tuned
specs: [tuned.spec.yaml]
params: {n: 100, STEPS: 16}
timing: {rounds: 6, samples: 1}
