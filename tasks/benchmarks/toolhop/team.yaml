schema: promptgrid/team@1

independent:
  name: solver
  duty: Call the tools in a chain, and give the answer.

decentralized:
  name: debater
  duty: Find the answer on your own, then change it only where a peer's tool results are better.

sequential:
  - name: question_parser
    size: 8
    duty: Name the question's entities, and the form that its answer takes.
  - name: dependency_mapper
    size: 8
    duty: Say which result feeds which step.
  - name: planner
    size: 4
    duty: Plan the chain of tool calls.
  - name: tool_schema_inspector
    size: 8
    duty: Say what each tool's schema demands and allows.
  - name: caller
    duty: Make the calls in order, and report each result.
  - name: result_auditor
    size: 8
    duty: Check that each result says what it was taken to say.
  - name: checker
    size: 4
    duty: Look for slips in the chain, and repeat doubtful calls.
  - name: alternative_chain_explorer
    size: 10
    duty: Try another chain of calls, and compare.
  - name: verifier
    answers: true
    duty: Confirm the result, and give the answer.
  - name: answer_normalizer
    size: 10
    answers: true
    duty: Put the answer in the form that was asked for.

centralized:
  turns: 24
  manager:
    name: manager
    duty: Have the chain planned, run and checked, and give the answer.
    # A delegation is a request too, and the task's own limit is nine.
    steps: 25
  workers:
    - name: question_parser_worker
      size: 8
      duty: Name the question's entities, and the form that its answer takes.
    - name: dependency_mapper_worker
      size: 8
      duty: Say which result feeds which step.
    - name: planner_worker
      size: 4
      duty: Plan the chain of tool calls.
    - name: tool_schema_worker
      size: 8
      duty: Say what each tool's schema demands and allows.
    - name: caller_worker
      answers: true
      duty: Make the calls in order, and report each result.
    - name: result_auditor_worker
      size: 8
      duty: Check that each result says what it was taken to say.
    - name: alternative_chain_worker
      size: 10
      duty: Try another chain of calls, and compare.
    - name: validator_worker
      size: 4
      answers: true
      duty: Confirm the result, and give the answer.
    - name: answer_normalizer_worker
      size: 10
      answers: true
      duty: Put the answer in the form that was asked for.
