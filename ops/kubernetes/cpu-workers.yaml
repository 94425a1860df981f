# A pod keeps its name, so one that is replaced takes its predecessor's place in the fleet.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: ksweep-cpu}
spec:
  serviceName: ksweep
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: ksweep-cpu}
  template:
    metadata:
      labels: {app: ksweep-cpu}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 7420, runAsGroup: 7420, fsGroup: 7420, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
      terminationGracePeriodSeconds: 900  # SIGTERM drains
      containers:
        - name: worker
          image: ksweep
          command: [ksweep-worker, --name=$(POD), --jobs=4, --sandbox, --label=pool=cpu]
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: KSWEEP_JOIN
              valueFrom: {secretKeyRef: {name: ksweep-join, key: token}}
          resources:
            limits: {cpu: "4", memory: 16Gi}  # whole cores, which a static CPU manager gives to it alone
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: state, mountPath: /var/lib/ksweep}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: state, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
