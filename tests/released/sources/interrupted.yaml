model: interrupted
specs: [interrupted.spec.yaml]
targets: [interpreter]
scenarios: {small: {n: 10}, large: {n: 100}}
