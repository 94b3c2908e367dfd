apiVersion: apps/v1
kind: Deployment
metadata: {name: skill-runner, namespace: skill-runner}
spec:
  replicas: 2
  selector:
    matchLabels: {app: skill-runner}
  template:
    metadata:
      labels: {app: skill-runner}
    spec:
      serviceAccountName: skill-runner
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45 # more than server.drain
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: skill-runner-server
          command: [runner]
          args: [--config, /etc/skill-runner/config.yaml, serve, --host, 0.0.0.0, --port, "8080"]
          workingDir: /work
          env:
            - {name: RUNNER_HOME, value: /state/runner}
            - {name: REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@valkey:6379"}
          envFrom:
            - secretRef: {name: skill-runner}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /v1/health, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/skill-runner}
            - {name: state, mountPath: /state}
            - {name: work, mountPath: /work}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: skill-runner}}
        - {name: state, emptyDir: {}}
        - {name: work, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: skill-runner, namespace: skill-runner}
spec:
  selector: {app: skill-runner}
  sessionAffinity: ClientIP # a call's record and files are on the replica that ran it
  ports:
    - {name: http, port: 80, targetPort: http}
