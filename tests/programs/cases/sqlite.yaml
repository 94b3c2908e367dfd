needs: {programs: [sqlite3], apt: [sqlite3]}
engines: [native, docker]
given: sqlite3 shop.db "create table t(name, price); insert into t values ('tea', 3), ('café', 4), ('milk', 1)"
cases:
  query:
    run: sqlite3 -box shop.db 'select * from t order by price'
    policy: {read: [shop.db]}
    prints: café
  update:
    run: sqlite3 shop.db 'update t set price = price * 2; select sum(price) from t'
    policy: {write: [shop.db]}
    prints: "16"
  import:
    given: printf 'name,price\nrice,2\n' > more.csv
    run: sqlite3 shop.db '.import --csv --skip 1 more.csv t' .dump
    prints: "'rice'"
  write-ahead-log:
    run: sqlite3 shop.db 'pragma journal_mode = wal' "insert into t values ('salt', 1)" 'pragma integrity_check'
    prints: ok
  backup-and-vacuum:
    large: true
    run: sqlite3 shop.db '.backup copy.db' 'delete from t' vacuum
  two-writers:
    run: |
      sqlite3 shop.db 'begin exclusive' '.system sqlite3 shop.db "delete from t" || true' commit
    prints: database is locked
  write-without-a-grant:
    run: sqlite3 shop.db 'delete from t'
    policy: {read: [shop.db]}
    refused: {cause: shop.db, line: "write: [shop.db]"}
  rows-still-in-the-log:
    given: |
      sqlite3 shop.db '.dbconfig no_ckpt_on_close on' 'pragma journal_mode = wal' "insert into t values ('salt', 1)"
      test -s shop.db-wal
    run: sqlite3 shop.db 'select count(*) from t'
    prints: "4"
