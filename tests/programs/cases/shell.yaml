engines: [native, docker]
given: |
  mkdir -p docs/old && printf 'pear\nApple\néclair\n' > docs/words.txt && echo old > docs/old/note.txt
  touch -d 2001-02-03Z docs/words.txt docs/old/note.txt
cases:
  text-tools:
    run: sort docs/words.txt | awk '{print NR, $0}' | sed 's/é/E/' | tee sorted.txt && wc -m docs/words.txt
    prints: 18 docs
  edit-in-place:
    run: sed -i.bak s/pear/plum/ docs/words.txt && perl -pi -e s/old/new/ docs/old/note.txt
  copy-move-and-remove:
    run: cp -a docs copy && mv docs/old docs/new && rm docs/words.txt && install -D -m 750 copy/words.txt bin/tool
  rename-in-a-large-folder:
    large: true
    run: python3 -c 'import os; os.rename("docs", "manual")'
  private-files:
    run: umask 077 && mkdir private && echo key > private/note && chmod 444 docs/words.txt
  find-by-age:
    run: find . -type f -mtime +365 -printf '%p %s %m %TF\n' | sort
    prints: ./docs/words.txt 19 644 2001-02-03
  standard-streams:
    run: diff <(echo a) <(echo b) > /dev/stdout || echo differ > /dev/stderr; echo c | cat /dev/stdin
    prints: differ
  pipes-and-signals:
    run: |
      (yes || echo "yes ended with $?" >&2) | head -1
      timeout 0.1 sleep 9 || echo "timeout gave $?"
      pipe=$(mktemp -u) && mkfifo "$pipe" && { echo through > "$pipe" & cat "$pipe"; wait; rm "$pipe"; }
      flock lock echo locked
    prints: yes ended with 141
  the-machine:
    run: |
      uname -sm; getconf PAGESIZE; umask
      { whoami; id; hostname; df .; nice -n 5 true; grep MemTotal /proc/meminfo; ls ~; } > /dev/null
    prints: Linux
  processes:
    engines: [native]
    run: |
      { sleep 60 & ps -o comm= -p $$ && kill -KILL $! && { wait $! || echo $?; }; } 2> /dev/null
      test "$(nproc)" -le "$(getconf _NPROCESSORS_ONLN)"
      { free; uptime; top -bn1; } > /dev/null
    prints: "137"
  multiprocessing:
    run: python3 -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-1, -2]), m.Manager().list([3]))'
    prints: "[1, 2] [3]"
  terminal:
    run: script -qec 'test -t 1 && echo on a terminal' /dev/null
    prints: on a terminal
  a-hidden-file:
    given: echo MODE=test > .env.test
    run: cat .env.test
    refused: {cause: .env.test, line: "unprotect: [.env.test]", file: config.yaml}
    prints: MODE=test
  a-protected-file:
    run: mkdir .vscode && echo '{}' > .vscode/settings.json
    refused: {cause: protected, line: "unprotect: [.vscode/]", file: config.yaml}
  a-file-outside-the-grant:
    run: cat docs/words.txt
    policy: {read: [docs/old/]}
    refused: {cause: docs/words.txt, line: "read: [docs/words.txt]"}
    prints: pear
  much-output:
    run: seq 200000
    refused: {cause: 1 MB of output, line: "limits: {output: 4MB}"}
    prints: "200000"
  temporary-files:
    engines: [native]
    run: for place in /tmp /var/tmp /dev/shm; do file=$(mktemp -p $place) && rm "$file" && echo $place; done
    prints: /var/tmp
  times-and-modes-alone:
    large: true
    run: touch -d 2005-01-01Z docs/words.txt && chmod 600 docs/old/note.txt
  odd-names:
    run: echo > $'\xff.txt' && echo > $'two\nlines' && echo > -dash
