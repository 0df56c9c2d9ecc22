schema: promptgrid/team@1

independent:
  name: caller
  duty: Make the calls that the request needs.

decentralized:
  name: debater
  duty: Write the calls on your own, then change them only where a peer follows the schema better.

sequential:
  - name: intent_extractor
    size: 8
    duty: State what the user wants, and the entities named.
  - name: disambiguator
    size: 10
    duty: Settle what vague references mean.
  - name: analyzer
    size: 4
    duty: Read the request on its own terms, and list each thing that it asks for.
  - name: schema_indexer
    size: 8
    duty: List the functions on offer, and what each needs.
  - name: inspector
    size: 4
    duty: Pick the functions, and find their values in the request.
  - name: arg_planner
    size: 8
    duty: Give the exact value of each argument.
  - name: value_enricher
    size: 10
    duty: Say which optional arguments the request calls for.
  - name: caller
    duty: Write the calls as JSON.
  - name: type_validator
    size: 8
    duty: Check each value against its type in the schema.
  - name: verifier
    answers: true
    duty: Confirm the calls, or correct them.

centralized:
  turns: 24
  manager:
    name: manager
    duty: Have the calls chosen, written and checked, and give the final list.
  workers:
    - name: intent_worker
      size: 8
      duty: State what the user wants, and the entities named.
    - name: disambiguator_worker
      size: 10
      duty: Settle what vague references mean.
    - name: schema_indexer_worker
      size: 8
      duty: List the functions on offer, and what each needs.
    - name: inspector_worker
      size: 4
      duty: Pick the functions, and find their values in the request.
    - name: arg_planner_worker
      size: 8
      duty: Give the exact value of each argument.
    - name: value_enricher_worker
      size: 10
      duty: Say which optional arguments the request calls for.
    - name: caller_worker
      answers: true
      duty: Write the calls as JSON.
    - name: type_check_worker
      size: 8
      duty: Check each value against its type in the schema.
    - name: validator_worker
      size: 4
      answers: true
      duty: Confirm the calls, or correct them.
