"""What runs inside a sandbox. Standard library only; imports nothing from the rest of the runner.

    supervisor   PID 1, not dumpable. Owns the channel, puts granted files in place, reports what changed.
     └─ worker   A fork. The only process that imports skill code. It talks through the supervisor,
                 which passes its bytes on unread. With `reuse: fork` it stays behind as a template, and forks again.

The conversation, with the runner on the left:

           ←  hello           from a container only: which guards are in place
    start  →                  the action, the environment, the time zone, the limits, certificates to trust
           ←  worker          "ready" once the imports are done, with what the packages lack
    idle   →                  a spare need not be watched closely
    stage, entry (many), staged →     granted folders, files and links
    known  →                  ahead of staged: the copies that Git's index should take for unchanged
    run    →                  the request, for the worker; from here on there is a network
    send   →                  for the worker: the result of a call that it has made
    net    ⇄  net             name look-ups and connections
           ←  worker, stdout, stderr, usage, scratch  (many)
    room   →                  answers scratch: that much of the files no longer counts as the skill's memory
           ←  end             every process is gone; how the worker ended, and what it left running
    collect →
           ←  change (many), done
    again  →                  with `reuse: fork`: wipe everything, and fork a new worker

A shell's sandbox has no worker: `run` carries a command, for which the supervisor starts bash. It also knows:

    stdin  ⇄  stdin           the command's input
    hang_up, interrupt, clock →       nobody reads that stream; end this command alone; its time has been moved
           ←  places          ahead of end: its last folder, and the links that do not lead where they should
    line   ⇄  line            connections to the runner's desk, and from forwarded ports

In a session, `end` only stops the other processes, until `go_on` or the next `run`. Between commands:

    stage, remove, entry, unsettled, staged →     what has changed on the host
           ←  staged          the room that the granted files take now, or why they could not be renewed
    trust  →                  certificates and variables, for hosts and secrets that were granted meanwhile
    ping   →  pong            also unasked, while something runs
           ←  ports           those that are listened on

Each command has a number, which its frames carry. One that overlaps goes on through all of that, and through other
commands:

    took   →                  room for more of its output
    clashes → clash (many)    after stage: which of the files that are about to be renewed have been changed here
           ←  exited          its shell is gone
    finish →  end             when it has its turn again
"""
