schema: promptgrid/team@1

independent:
  name: solver
  duty: Work the question through, and pick a letter.

decentralized:
  name: debater
  duty: Pick a letter on your own, then change it only for a better argument.

sequential:
  - name: question_clarifier
    size: 8
    duty: Restate the question, and say exactly what it asks for.
  - name: analyzer
    size: 4
    duty: Name the principles on which each option rests.
  - name: domain_expert
    size: 8
    duty: Supply the specialist background that the question needs.
  - name: evidence_gatherer
    size: 10
    duty: List what speaks for and against each option.
  - name: solver
    duty: Work the question through, and pick a letter.
  - name: alternative_explorer
    size: 8
    duty: Weigh the three options that were not picked.
  - name: critic
    size: 4
    duty: Attack the pick, and say whether it stands.
  - name: consistency_checker
    size: 8
    duty: Find contradictions in the reasoning so far.
  - name: confidence_reporter
    size: 10
    tools: []
    duty: Say how certain the pick is, and what could overturn it.
  - name: verifier
    answers: true
    duty: Check the reasoning, and decide on the letter.

centralized:
  turns: 16
  manager:
    name: manager
    duty: Have the question analysed, solved and checked, and decide on the letter.
  workers:
    - name: analyzer_worker
      size: 4
      duty: Name the principles on which each option rests.
    - name: domain_expert_worker
      size: 8
      duty: Supply the specialist background that the question needs.
    - name: evidence_gatherer_worker
      size: 10
      duty: List what speaks for and against each option.
    - name: solver_worker
      duty: Work the question through, and pick a letter.
    - name: alternative_solver_worker
      size: 8
      duty: Solve the question again by another route.
    - name: critic_worker
      size: 8
      duty: Attack the pick, and say whether it stands.
    - name: consistency_check_worker
      size: 8
      duty: Find contradictions in the reasoning so far.
    - name: confidence_reporter_worker
      size: 10
      tools: []
      duty: Say how certain the pick is, and what could overturn it.
    - name: verifier_worker
      size: 4
      answers: true
      duty: Check the reasoning, and decide on the letter.
