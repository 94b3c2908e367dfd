# Requests for the skills in skills/. Model-written and model-labelled.
format: 1
routes:
  - {request: am I running out of storage, expect: disk-usage}
  - {request: warn me about disks that are over 70 percent full, expect: disk-usage, params: {threshold: 70}}
  - {request: what is eating all my RAM, expect: process-report}
  - {request: show the 3 largest processes, expect: process-report, params: {limit: 3}}
  - {request: which ports are open on this machine, expect: network-summary}
  - {request: what is my IP address, expect: network-summary}
  - {request: give this computer a full check-up, expect: health-report}
  - {request: is everything all right with the server, expect: health-report}
  - {request: will it rain in Oslo tomorrow, expect: weather, params: {place: Oslo}}
  - {request: five-day forecast for Lima, expect: weather, params: {place: Lima, days: 5}}
  - {request: summarise sales.csv with charts, expect: data-report, params: {file: sales.csv}}
  - {request: what are the averages in penguins.csv, expect: data-report, params: {file: penguins.csv}}
  - {request: where is my order A-1008, expect: orders, action: status, params: {order_id: A-1008}}
  - {request: "I no longer want order A-1003, stop it", expect: orders, action: cancel, params: {order_id: A-1003}}
  - {request: how much did the shop sell on 2025-03-01, expect: orders, action: summary, params: {date: 2025-03-01}}
  - {request: does user.json fit the schema in user.schema.json, expect: json-schema-repair, params: {file: user.json}}
  - {request: look over my pull request for bugs, expect: code-review}
  - {request: are there security holes in this diff, expect: code-review}
