schema: promptgrid/team@1

independent:
  name: solver
  duty: Solve the problem, and box the result.

decentralized:
  name: debater
  duty: Solve the problem on your own, then change your result only for a sounder derivation.

sequential:
  - name: problem_reader
    size: 8
    tools: []
    duty: Restate what is given and what is asked.
  - name: decomposer
    size: 4
    tools: []
    duty: List the steps that lead to the result.
  - name: algebraist
    size: 8
    duty: Set the problem up in symbols.
  - name: unit_normalizer
    size: 10
    duty: Bring units and angle measures into line.
  - name: computer
    duty: Carry out the steps, and state the result.
  - name: arithmetic_checker
    size: 8
    duty: Work the key numbers out again.
  - name: checker
    size: 4
    duty: Reach the result by a second route, and compare.
  - name: alternative_solver
    size: 8
    duty: Solve the problem by another method.
  - name: simplifier
    size: 10
    duty: Put the result in its simplest exact form.
  - name: verifier
    answers: true
    duty: Reconcile the results so far, deriving again where they differ, and box the right one.

centralized:
  turns: 18
  manager:
    name: manager
    duty: Have the problem solved and checked, and box the result.
  workers:
    - name: problem_reader_worker
      size: 8
      duty: Restate what is given and what is asked.
    - name: decomposer_worker
      size: 4
      duty: List the steps that lead to the result.
    - name: algebraist_worker
      size: 8
      duty: Set the problem up in symbols.
    - name: unit_normalizer_worker
      size: 10
      duty: Bring units and angle measures into line.
    - name: computation_worker
      duty: Carry out the steps, and state the result.
    - name: arithmetic_check_worker
      size: 8
      duty: Work the key numbers out again.
    - name: alternative_solver_worker
      size: 8
      duty: Solve the problem by another method.
    - name: simplifier_worker
      size: 10
      duty: Put the result in its simplest exact form.
    - name: verifier_worker
      size: 4
      answers: true
      duty: Reconcile the results so far, deriving again where they differ, and box the right one.
