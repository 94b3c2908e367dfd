# Skills work on the workspace's files, and nothing leaves the machine.
format: 1
read: [.]
write: [.]
git: write
domains: []
secrets: []
host_facts: []
