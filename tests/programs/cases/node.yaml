needs: {programs: [node, npm], apt: [nodejs, npm]}
given: |
  echo '{"name": "sample", "version": "1.0.0", "scripts": {"build": "node build.js"}}' > package.json
  echo 'require("fs").writeFileSync("built.txt", process.env.npm_package_name); console.log("built")' > build.js
cases:
  files-and-formats:
    run: |
      node -e 'fs.cpSync("build.js", "out/copy.js"); console.log(fs.readdirSync("out"), new Intl.NumberFormat("de").format(1234.5))'
    prints: 1.234,5
  server-and-client:
    run: |
      node -e 'const s = http.createServer((_, r) => r.end("pong")).listen(0, "localhost", () =>
        http.get({host: "localhost", port: s.address().port, agent: false}, r => { r.pipe(process.stdout); s.close() }))'
    prints: pong
  workers-and-the-machine:
    run: |
      node -e 'new worker_threads.Worker(`console.log(require("os").cpus().length > 0, require("os").totalmem() > 0)`, {eval: true})
        os.userInfo(), os.networkInterfaces(), os.uptime(), os.loadavg(), process.memoryUsage()'
    prints: true true
  npm-run:
    run: npm run --no-update-notifier build
    prints: built
  npm-pack:
    run: npm pack --no-update-notifier --silent
    prints: sample-1.0.0.tgz
  npm-install-a-folder:
    given: |
      mkdir tool && echo '{"name": "tool", "version": "1.0.0", "bin": "cli.js"}' > tool/package.json
      printf '#!/usr/bin/env node\nconsole.log("tool ran")\n' > tool/cli.js
    run: npm install --offline --silent --no-update-notifier ./tool && npx --offline --no-update-notifier tool
    prints: tool ran
