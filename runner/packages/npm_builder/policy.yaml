write: [node_modules/]
limits: {timeout: 10m, cpu_time: 20m, memory: 4GB, processes: 512, disk: 2GB, output: 16MB}
