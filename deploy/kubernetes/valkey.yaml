# What the replicas share. To use a Redis of your own, leave this file out and change REDIS_URL in server.yaml.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: valkey, namespace: skill-runner}
spec:
  replicas: 1 # a copy that lags could forget a key
  serviceName: valkey
  selector:
    matchLabels: {app: valkey}
  template:
    metadata:
      labels: {app: valkey}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: valkey
          image: valkey/valkey:9-alpine
          command: [valkey-server]
          args:
            - --requirepass
            - $(REDIS_PASSWORD)
            # A key is on disk before its call starts, and is never dropped to make room.
            - --appendonly
            - "yes"
            - --appendfsync
            - always
            - --maxmemory
            - 512mb
            - --maxmemory-policy
            - noeviction
          workingDir: /data
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: skill-runner, key: REDIS_PASSWORD}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 2
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 1280Mi} # rewriting its log can double its memory
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 4Gi}
---
apiVersion: v1
kind: Service
metadata: {name: valkey, namespace: skill-runner}
spec:
  clusterIP: None
  selector: {app: valkey}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: valkey-serves-only-the-runner, namespace: skill-runner}
spec:
  podSelector:
    matchLabels: {app: valkey}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: skill-runner}
      ports:
        - port: redis
