schema: promptgrid/team@1
report_tags: [BUG_LOCATION, PATCH_PLAN, RISK_OR_REGRESSION]

independent:
  name: patcher
  duty: Find the code behind the issue and fix it.

decentralized:
  name: debater
  duty: Fix the issue in your own checkout, then compare your fix with your peers'.
  tools: [file_read, list_dir, search_repo, str_replace, shell_exec]
  prompt: |
    You fix an issue in your own checkout of a repository. Read the code involved, then make the smallest edit that resolves it.
    Do not run the repository's tests. Later you will read your peers' fixes. They work in other checkouts,
    so if one of theirs is better, make that edit in yours.

sequential:
  - name: issue_parser
    size: 8
    tools: []
    duty: State the behaviour that the issue reports, the behaviour it wants, and the names it mentions.
  - name: investigator
    tools: &read [file_read, list_dir, search_repo]
    duty: Find the code behind the issue.
    prompt: |
      You locate the code behind an issue in a repository. Search for the names that it mentions and read what you find.
      Report the files, functions and lines involved, and quote the lines that look wrong. You cannot edit.
  - name: root_cause_analyzer
    size: 8
    tools: [file_read]
    duty: Explain how the code that was found produces the reported behaviour.
  - name: planner
    size: 4
    tools: []
    duty: Choose the smallest change that resolves the issue, and say which lines it touches.
  - name: test_designer
    size: 10
    tools: [file_read]
    duty: Describe inputs that a correct fix must handle, with the results expected.
  - name: patcher
    tools: &edit [file_read, str_replace]
    answers: true
    duty: Make the fix in the checkout.
    prompt: &patch |
      You fix an issue in a repository, using what your teammates found. Read the lines before you change them,
      then make the smallest edit that resolves the issue. Only edits made with your tools count. Say what you changed.
  - name: patch_reviewer
    size: 8
    tools: [file_read]
    duty: Read the changed code, and say whether it resolves the issue.
  - name: tester
    size: 4
    tools: &try [shell_exec, file_read]
    duty: Try the fix with a short script of your own, leaving no file behind. Do not run the repository's tests.
  - name: regression_checker
    size: 8
    tools: *try
    duty: Check that other callers of the changed code still work. Do not run the repository's tests.
  - name: commit_summarizer
    size: 10
    tools: []
    duty: Say what was changed and why, as a commit message would.

centralized:
  turns: 30
  manager:
    name: manager
    tools: *read
    duty: Direct the workers until the issue is fixed in the checkout.
    prompt: |
      You lead a team that fixes an issue in a repository. You can read the code, but only the patcher can change it.
      Have the cause located, tell the patcher exactly what to change, and make sure that the edit was made before you finish.
  workers:
    - { name: issue_parser_worker, size: 8, tools: [], duty: State the reported behaviour and the wanted one. }
    - { name: navigator_worker, size: 4, tools: *read, duty: Find the files and lines behind the issue. }
    - { name: root_cause_worker, size: 8, tools: *read, duty: Explain how the code produces the reported behaviour. }
    - { name: test_designer_worker, size: 10, tools: *read, duty: Describe inputs that a correct fix must handle. }
    - { name: patcher_worker, tools: *edit, duty: Make the fix in the checkout., prompt: *patch }
    - { name: patch_review_worker, size: 8, tools: *read, duty: Say whether the changed code resolves the issue. }
    - {
        name: tester_worker,
        size: 4,
        tools: *try,
        duty: Try the fix with a short script. Do not run the repository's tests.,
      }
    - {
        name: regression_check_worker,
        size: 8,
        tools: *try,
        duty: Check that other callers of the changed code still work.,
      }
    - { name: commit_summarizer_worker, size: 10, tools: [], duty: Say what was changed and why. }
