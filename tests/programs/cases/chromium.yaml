needs: {programs: [chromium], apt: [chromium]}
policy: {extends: workspace, limits: {processes: 512, memory: 2GB}}
given: echo '<meta charset=utf-8><h1>Café</h1><button onclick="this.innerText = 6 * 7">Go</button><script>document.title = 1 + 1</script>' > page.html
cases:
  dump-dom:
    run: chromium --headless --no-sandbox --host-resolver-rules='MAP * ~NOTFOUND' --dump-dom page.html 2>/dev/null
    prints: <title>2</title>
  print-to-pdf:
    run: chromium --headless --no-sandbox --host-resolver-rules='MAP * ~NOTFOUND' --no-pdf-header-footer --print-to-pdf=page.pdf page.html 2>/dev/null
  default-limits:
    run: chromium --headless --no-sandbox --host-resolver-rules='MAP * ~NOTFOUND' --dump-dom page.html 2>/dev/null
    policy: {extends: workspace, limits: {memory: 2GB}}
    refused: {cause: 64 processes, line: "limits: {processes: 512, memory: 2048MB}"}
    prints: <title>2</title>
  playwright:
    needs: {programs: [chromium], apt: [chromium], packages: [playwright]}
    run: |
      python3 - <<'END'
      import functools, http.server, shutil, threading
      from playwright.sync_api import sync_playwright

      class Quiet(http.server.SimpleHTTPRequestHandler):
          def log_message(self, *_): pass

      server = http.server.ThreadingHTTPServer(("localhost", 0), Quiet)
      threading.Thread(target=server.serve_forever, daemon=True).start()
      with sync_playwright() as playwright:
          offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost"
          page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[offline]).new_page()
          page.goto(f"http://localhost:{server.server_port}/page.html")
          page.evaluate("document.querySelector('button').click()")
          print(page.inner_text("button"))
          page.screenshot(path="page.png")
      END
    prints: "42"
