needs: {programs: [tar, gzip]}
engines: [native, docker]
given: |
  mkdir -p kit/bin kit/empty && echo text > 'kit/read mé.txt' && echo 'echo ran' > kit/bin/run
  chmod 755 kit/bin/run && chmod 600 kit/read* && ln -s bin/run kit/link
  find kit -exec touch -h -d 2001-02-03Z {} +
cases:
  pack:
    run: tar --sort=name --owner=0 --group=0 --numeric-owner -cf kit.tar kit && tar tvf kit.tar
    prints: kit/link -> bin/run
  unpack:
    given: tar czf kit.tgz kit && rm -r kit
    run: tar xzf kit.tgz && kit/link
    prints: ran
  unpack-a-strangers:
    given: tar czf kit.tgz --owner=1234 --group=1234 kit && rm -r kit
    run: tar xzf kit.tgz && kit/link
    prints: ran
  hard-links:
    given: ln kit/bin/run kit/bin/same && tar cf kit.tar kit && rm -r kit
    run: tar xf kit.tar && stat -c %h kit/bin/same
    prints: "2"
  compress-in-place:
    run: gzip kit/bin/run && gzip -l kit/bin/run.gz
    prints: kit/bin/run
