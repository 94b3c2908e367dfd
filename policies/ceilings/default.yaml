# The most that any policy may ask for. Each key under `ceiling` in the host config replaces the one here.
format: 1
read: [.]
write: [.]
git: write # none, read or write
domains: any # any public host that a policy names
secrets: any # any that the operator has bound to the skill
env: any
state: any
host_facts: any
calls: any
shell: true
installs: true
ports: any
limits:
  timeout: 10m
  cpu_time: 20m
  memory: 4GB
  processes: 1024
  disk: 4GB
  output: 16MB
  concurrency: 64
