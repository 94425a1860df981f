# Settings for `ksweep-worker --config FILE`. Each key is one of its options, and the command line wins.
# A relative path starts at this file's folder.

# The worker's key and caches.
state: /var/lib/ksweep-worker

# A file with what `ksweep token` printed. It may be removed after the first start.
# join-file: token

# For `ksweep submit --require`.
# labels: [pool=nightly]

# For variants that have a `toolchain`, and for `ksweep submit --compare-toolchains`.
# toolchains: {clang: clang++-19, next: /opt/triton-next/bin/python}

cache-limit: 20GiB

# Confines the code of every sweep, so that it cannot read this worker's key or change its caches.
sandbox: true
# Further folders that such code may read, such as a library outside /usr and /opt.
# sandbox-allow: [/srv/cutlass]

# These are found by themselves unless they are set.
# name: node-07
# jobs: 16
# memory-limit: 96GiB
# cxx: clang++-19
# python: /opt/triton/bin/python
