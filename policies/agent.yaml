# For skills that tell a model to run commands: the whole workspace and its repository, a shell, installs and ports.
# No network and no secret. The limits fit a browser or an office converter, and all but `timeout` bound a whole session.
format: 1
extends: workspace
git: write
shell: true
installs: true
ports: any
limits: {timeout: 10m, cpu_time: 20m, memory: 4GB, processes: 1024, disk: 4GB}
