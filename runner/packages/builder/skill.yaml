actions:
  run:
    function: wheel_builder:run
