# Skills work on the workspace's files, and nothing leaves the machine.
format: 1
read: [.]
write: [.]
git: write
domains: []
secrets: []
host_facts: []
shell: true
installs: false # a package's name goes to the index
ports: [] # a page in a browser has the browser's network
