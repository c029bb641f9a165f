# Save as .github/workflows/trimtab.yml. It gates pull requests, and records each push to main on a branch.
name: trimtab

on:
  pull_request:
  push:
    branches: [main]

env:
  # Fill in where pip gets trimtab. It must stand here, since a fork's pull request gets no variables or secrets.
  TRIMTAB: git+https://HOST/OWNER/trimtab@COMMIT

jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the merge base must be there
          submodules: recursive
      - run: sudo apt-get update && sudo apt-get install -y ninja-build && pipx install "$TRIMTAB"
      - run: trimtab history pull
      - run: trimtab history check --markdown "$GITHUB_STEP_SUMMARY"
      - name: Comment
        # A fork's token can't comment, and then the job's summary serves.
        if: >-
          !cancelled() && hashFiles('.trimtab/history/check.md') != '' &&
          github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
          MARK: <!-- trimtab history check -->
        # Every workflow comments as the same user, so ours is known by its first line.
        run: |
          issues="repos/$GITHUB_REPOSITORY/issues" body="$RUNNER_TEMP/comment.md"
          { echo "$MARK"; cat .trimtab/history/check.md; } >"$body"
          ids=$(gh api --paginate "$issues/$NUMBER/comments" --jq \
            '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id')
          if [ -n "$ids" ]; then
            gh api --silent --method PATCH "$issues/comments/${ids##*[!0-9]}" --field "body=@$body"
          else
            gh api --silent --method POST "$issues/$NUMBER/comments" --field "body=@$body"
          fi

  record:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          submodules: recursive
      - run: sudo apt-get update && sudo apt-get install -y ninja-build && pipx install "$TRIMTAB"
      - run: trimtab history pull
      - run: trimtab history record
      - if: ${{ !cancelled() }} # a commit that doesn't build is kept as a gap
        run: trimtab history push
      - run: trimtab history dashboard --output site
      - uses: actions/upload-artifact@v4
        with:
          name: dashboard
          path: site
