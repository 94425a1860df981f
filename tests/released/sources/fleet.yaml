model: fleet
specs: [fleet.spec.yaml]
params: {n: 100}
targets: [interpreter]
