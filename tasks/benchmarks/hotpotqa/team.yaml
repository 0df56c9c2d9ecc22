schema: promptgrid/team@1

independent:
  name: solver
  duty: Search Wikipedia, and answer in a few words.

decentralized:
  name: debater
  duty: Find the answer on your own, then change it only for better evidence.

sequential:
  - name: query_decomposer
    size: 8
    tools: []
    duty: Split the question into simpler ones.
  - name: planner
    size: 4
    tools: []
    duty: Plan which searches to make, and in what order.
  - name: searcher
    size: 8
    duty: Search Wikipedia, and list the titles that may help.
  - name: entity_disambiguator
    size: 10
    duty: Settle which page is meant where several share a name.
  - name: retriever
    duty: Search and read Wikipedia, and report the facts that bear on the question.
  - name: evidence_filter
    size: 8
    tools: []
    duty: Keep only the facts that bear on the question.
  - name: reasoner
    size: 4
    tools: []
    duty: Chain the facts into an answer.
  - name: citation_compiler
    size: 8
    tools: []
    duty: Tie each claim to the page that supports it.
  - name: writer
    tools: []
    answers: true
    duty: State the answer in a few words.
  - name: answer_simplifier
    size: 10
    tools: []
    answers: true
    duty: Cut the answer to its shortest correct form.

centralized:
  turns: 18
  manager:
    name: manager
    duty: Have the facts found and chained, and give the short answer.
  workers:
    - name: query_decomposer_worker
      size: 8
      tools: []
      duty: Split the question into simpler ones.
    - name: searcher_worker
      size: 8
      duty: Search Wikipedia, and list the titles that may help.
    - name: entity_disambiguator_worker
      size: 10
      duty: Settle which page is meant where several share a name.
    - name: retriever_worker
      duty: Search and read Wikipedia, and report the facts that bear on the question.
    - name: evidence_filter_worker
      size: 8
      tools: []
      duty: Keep only the facts that bear on the question.
    - name: reasoner_worker
      size: 4
      duty: Chain the facts into an answer.
    - name: citation_worker
      size: 8
      tools: []
      duty: Tie each claim to the page that supports it.
    - name: writer_worker
      size: 4
      answers: true
      duty: State the answer in a few words.
    - name: answer_simplifier_worker
      size: 10
      tools: []
      duty: Cut the answer to its shortest correct form.
