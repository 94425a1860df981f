model: plain
specs: [plain.spec.yaml]
params: {n: 100, STEPS: 8}
timing: {rounds: 6, samples: 1}
