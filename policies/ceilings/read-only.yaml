# Skills may read the workspace. They change nothing, keep nothing and have no network.
format: 1
read: [.]
write: []
git: read
domains: []
secrets: []
state: []
host_facts: []
shell: true
installs: false
ports: []
limits: {timeout: 2m, cpu_time: 2m, memory: 1GB}
