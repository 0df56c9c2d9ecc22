schema: promptgrid/team@1

independent:
  name: coder
  duty: Write and test the whole program.

decentralized:
  name: debater
  duty: Write a program on your own, then compare it with your peers' and keep the best.

sequential:
  - name: requirements_parser
    size: 8
    tools: []
    duty: State the formats of input and output, and the limits.
  - name: analyzer
    size: 4
    tools: []
    duty: Choose an approach that fits the limits.
  - name: algorithm_designer
    size: 8
    tools: []
    duty: Write the algorithm as pseudocode.
  - name: coder
    tools: []
    duty: Write the whole program.
  - name: complexity_analyzer
    size: 10
    tools: []
    duty: Work out the program's cost in time and memory, against the limits.
  - name: edge_case_thinker
    size: 8
    tools: []
    duty: List the corner cases that the program must handle.
  - name: tester
    size: 4
    duty: Run the program on the examples and on cases of your own, and report what fails.
  - name: debugger
    answers: true
    duty: Fix what is wrong, and give the whole program.
  - name: optimizer
    size: 10
    duty: Make the program faster without changing its results.
  - name: code_reviewer
    size: 8
    tools: []
    answers: true
    duty: Read the latest program once more, and give its final form.

centralized:
  turns: 26
  manager:
    name: manager
    duty: Have the program designed, written and tested, and give its final form.
  workers:
    - name: analyzer_worker
      size: 4
      duty: Choose an approach that fits the limits.
    - name: design_worker
      size: 8
      duty: Write the algorithm as pseudocode.
    - name: coder_worker
      answers: true
      duty: Write the whole program.
    - name: complexity_analyzer_worker
      size: 10
      duty: Work out the program's cost in time and memory, against the limits.
    - name: edge_case_worker
      size: 8
      duty: List the corner cases that the program must handle.
    - name: tester_worker
      size: 4
      answers: true
      duty: Run the program on the examples and on cases of your own, and report what fails.
    - name: debug_worker
      size: 8
      duty: Fix what is wrong, and give the whole program.
    - name: optimizer_worker
      size: 10
      duty: Make the program faster without changing its results.
    - name: review_worker
      size: 8
      duty: Read the latest program, and say what is still wrong.
