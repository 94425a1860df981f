model: failures
specs: [failures.spec.yaml]
params: {n: 100, STEPS: 1}
until: validate
