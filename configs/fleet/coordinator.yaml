# Settings for `ksweep serve --config FILE`. Each key is one of its options, and the command line wins.
# A relative path starts at this file's folder.

# The store, the blobs and the coordinator's key. It must be on a local disk.
state: /var/lib/ksweep

# All of this host's IPv4 addresses. Only holders of a token or a registered key get in.
listen: 0.0.0.0:7420

# What tokens tell workers and users to connect to, if that is not this host's name.
# advertise: sweeps.example.org

# A read-only page, reports and metrics, on 127.0.0.1 unless a host is given.
# http: 7421
