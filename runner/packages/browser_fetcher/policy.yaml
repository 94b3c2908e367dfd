write: [browsers/]
limits: {timeout: 20m, cpu_time: 20m, memory: 4GB, processes: 512, disk: 2GB, output: 16MB}
