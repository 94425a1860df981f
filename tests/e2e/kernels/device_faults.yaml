model: device-faults
specs: [device_faults_spec.yaml]
targets: [opencl]
params: {n: 1000}
timing: {rounds: 2}
