index: true
cases:
  run-with:
    run: uv run -q --with alpha python -c 'import alpha; alpha.main()'
    prints: alpha ran
  script-with-a-header:
    run: |
      uv run -q - <<'END'
      # /// script
      # dependencies = ["alpha"]
      # ///
      import alpha, pathlib
      pathlib.Path("name.txt").write_text(alpha.__name__)
      END
  tool:
    run: uvx -q alpha
    prints: alpha ran
  exit-code:
    run: uv run -q python -c 'print("giving up"); exit(3)'
    exit_code: 3
    prints: giving up
