apiVersion: v1
kind: Service
metadata: {name: ksweep}
spec:
  selector: {app: ksweep-coordinator}
  ports:
    - {name: fleet, port: 7420}
    - {name: http, port: 7421}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: ksweep-coordinator}
spec:
  serviceName: ksweep
  replicas: 1  # never more
  selector:
    matchLabels: {app: ksweep-coordinator}
  template:
    metadata:
      labels: {app: ksweep-coordinator}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 7420, runAsGroup: 7420, fsGroup: 7420, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: coordinator
          image: ksweep
          command: [ksweep, serve, "--listen=0.0.0.0:7420", --advertise=ksweep, "--http=0.0.0.0:7421"]
          ports:
            - {name: fleet, containerPort: 7420}
            - {name: http, containerPort: 7421}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
          resources:
            requests: {cpu: "1", memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: state, mountPath: /var/lib/ksweep}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]  # block storage: SQLite does not work over NFS
        resources:
          requests: {storage: 50Gi}
