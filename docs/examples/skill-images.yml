# Checks the skills' policies, and says on a pull request what it widens. Then builds the image of each changed skill,
# and pushes it from the main branch. The team's ceiling, waivers and approvals file are named in skill-runner.yaml,
# which the machines that pull the images use too. Skills from other repositories are listed in team-skills.yaml.
# Save it as .github/workflows/skill-images.yml in a repository that has its skills in skills/, and set the
# repository variable SKILL_RUNNER to what pip should install: a pinned version, a wheel's URL or a Git URL.
name: Skill images

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch: # builds every skill: run it when the runner or the base image has a new release

permissions:
  contents: read

env:
  SKILL_RUNNER: ${{ vars.SKILL_RUNNER }}

jobs:
  review:
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      pull-requests: write
      security-events: write
    env:
      BASE: ${{ github.event.pull_request.base.sha || github.sha }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: pipx install "${SKILL_RUNNER:?set the repository variable SKILL_RUNNER}"
      - name: Take the config from the base, so that a pull request cannot waive its own findings
        run: |
          rm -f skill-runner.yaml
          git show "$BASE:skill-runner.yaml" >skill-runner.yaml || echo "The defaults hold."
      - name: Say what widens
        if: github.event_name == 'pull_request'
        run: |
          # 1 means wider, which is for the reviewer to judge. 2 means that it could not compare.
          runner policy diff "$BASE:skills" skills --config skill-runner.yaml --format markdown \
            >"$RUNNER_TEMP/diff.md" || [ $? = 1 ]
          cat "$RUNNER_TEMP/diff.md" >>"$GITHUB_STEP_SUMMARY"
      - name: Comment
        if: github.event.pull_request.head.repo.full_name == github.repository # a fork's token cannot
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/diff.md" --edit-last --create-if-none
      - name: Check
        if: ${{ !cancelled() }}
        run: |
          runner policy check skills --config skill-runner.yaml --sarif >"$RUNNER_TEMP/skills.sarif" || true
          runner policy check skills --config skill-runner.yaml --fail-on high
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() }}
        with:
          sarif_file: ${{ runner.temp }}/skills.sarif
          category: skill-policies

  changed:
    runs-on: ubuntu-latest
    outputs:
      skills: ${{ steps.list.outputs.skills }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: pipx install "${SKILL_RUNNER:?set the repository variable SKILL_RUNNER}"
      - name: Get the team's skills
        run: |
          touch skill-runner.yaml
          if [ -f team-skills.yaml ]; then runner sync team-skills.yaml --config skill-runner.yaml --yes; fi
      - id: list
        env:
          BEFORE: ${{ github.event.pull_request.base.sha || github.event.before }}
        run: |
          since=()
          # Every skill is built when there is no earlier commit to compare with, or when a workflow has changed.
          if git diff --quiet "$BEFORE" -- .github/workflows 2>/dev/null; then since=(--changed-since "$BEFORE"); fi
          skills=$(runner build --all --config skill-runner.yaml "${since[@]}" --list --json)
          echo "skills=$skills" >>"$GITHUB_OUTPUT"

  build:
    name: ${{ matrix.skill }}
    needs: [review, changed]
    if: needs.changed.outputs.skills != '[]'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.changed.outputs.skills) }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: pipx install "$SKILL_RUNNER"
      - name: Get the team's skills
        run: |
          touch skill-runner.yaml
          if [ -f team-skills.yaml ]; then runner sync team-skills.yaml --config skill-runner.yaml --yes; fi
      - env:
          FOLDER: ${{ matrix.folder }}
          TOKEN: ${{ github.token }}
        run: |
          push=()
          if [ "$GITHUB_REF" = refs/heads/main ]; then
            docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
            push=(--push "ghcr.io/${GITHUB_REPOSITORY,,}")
          fi
          mkdir report
          runner build "$FOLDER" --config skill-runner.yaml --locked --sbom report "${push[@]}" --json >report/build.json
      - uses: actions/upload-artifact@v4
        with:
          name: image-${{ strategy.job-index }}
          path: report
