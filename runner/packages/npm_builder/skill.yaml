needs: {programs: [node]}
actions:
  run:
    function: install_scripts:run
