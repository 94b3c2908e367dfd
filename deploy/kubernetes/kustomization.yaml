# kubectl apply -k deploy/kubernetes        See docs/kubernetes.md.
resources: [access.yaml, server.yaml, valkey.yaml]
images:
  - name: skill-runner-server
    newName: registry.example.test/team/skill-runner-server
configMapGenerator:
  - name: skill-runner
    namespace: skill-runner
    files: [config.yaml]
