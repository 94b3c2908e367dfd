engine: kubernetes
skill_paths: [/skills]
docker:
  registry: registry.example.test/team
kubernetes:
  namespace: skill-sandboxes
redis: {env: REDIS_URL}
server:
  hosts: [skill-runner.skill-runner, skill-runner.skill-runner.svc, skill-runner.skill-runner.svc.cluster.local]
  tokens:
    - {env: AGENT_TOKEN, user: agent}
