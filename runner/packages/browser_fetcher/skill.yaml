actions:
  run:
    function: download_browsers:run
