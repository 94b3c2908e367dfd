env: {TZ: Asia/Tokyo}
cases:
  date:
    engines: [native, docker]
    run: date -d @0 '+%H:%M %Z' && touch -d '2001-02-03 04:05' stamp
    prints: 09:00 JST
  python-and-sqlite:
    run: python3 -c 'import time; print(time.ctime(0))' && sqlite3 '' "select time(0, 'unixepoch', 'localtime')"
    prints: "09:00:00"
  node:
    needs: {programs: [node]}
    run: node -p 'new Date(0).toString() + Intl.DateTimeFormat().resolvedOptions().timeZone'
    prints: Asia/Tokyo
  java:
    needs: {programs: [java]}
    run: echo 'class T { public static void main(String[] a) { System.out.println(new java.util.Date(0)); } }' > T.java && java T.java
    prints: 09:00:00 JST
