# Skills read the workspace, write to one folder, and reach only what is listed. Put your own hosts and secrets here.
format: 1
read: [.]
write: [out/]
git: none
domains:
  - {host: api.example.test, methods: [GET]}
secrets: []
host_facts: []
shell: false # only code that was reviewed runs
installs: false
ports: []
limits: {timeout: 5m, cpu_time: 5m, memory: 2GB, processes: 256, disk: 1GB, concurrency: 16}
