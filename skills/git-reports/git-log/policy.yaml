git: read # the history, and no file of the checkout
limits: {timeout: 2m, output: 4MB}
