# With the plugin's name in front, so that another `git-log` on the search path is not taken for this one.
calls: [git-reports/git-log, git-reports/summarise-commits, git-reports/render-markdown]
write: [{param: output, match: ["*.html", "*.md"]}]
limits: {timeout: 3m, output: 4MB} # its callees' time counts too, and so does what it sends them
