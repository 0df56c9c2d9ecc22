schema: promptgrid/team@1

independent:
  name: solver
  duty: Write the next API call.

decentralized:
  name: debater
  duty: Write the next call on your own, then change it only where a peer reads the dialogue better.

sequential:
  - name: dialogue_reader
    size: 4
    duty: State the user's goal, and what earlier calls returned.
  - name: intent_extractor
    size: 8
    duty: Say what the user wants at this point of the dialogue.
  - name: toolsearcher_planner
    size: 8
    duty: Say whether a search must come first, and with which keywords.
  - name: api_result_interpreter
    size: 8
    duty: List the values in earlier results that the next call can use.
  - name: schema_mapper
    size: 4
    duty: Pick the API to call next.
  - name: ambiguity_resolver
    size: 10
    duty: Settle what unclear references mean.
  - name: argument_planner
    duty: Name the API, and give the value of each argument.
  - name: type_validator
    size: 8
    duty: Check each value against its declared type and format.
  - name: verifier
    answers: true
    duty: Confirm the call, or correct it.
  - name: call_normalizer
    size: 10
    answers: true
    duty: Put the call in its exact final form.

centralized:
  turns: 24
  manager:
    name: manager
    duty: Have the next call chosen, written and checked, and give it.
  workers:
    - name: intent_worker
      size: 8
      duty: Say what the user wants at this point of the dialogue.
    - name: toolsearcher_worker
      size: 8
      duty: Say whether a search must come first, and with which keywords.
    - name: api_result_worker
      size: 8
      duty: List the values in earlier results that the next call can use.
    - name: inspector_worker
      size: 4
      duty: Say what is needed next, and which API gives it.
    - name: ambiguity_worker
      size: 10
      duty: Settle what unclear references mean.
    - name: caller_worker
      answers: true
      duty: Write the next call.
    - name: type_check_worker
      size: 8
      duty: Check each value against its declared type and format.
    - name: validator_worker
      size: 4
      answers: true
      duty: Confirm the call, or correct it.
    - name: call_normalizer_worker
      size: 10
      answers: true
      duty: Put the call in its exact final form.
