# Model-written. From this folder: promptgrid audit --model sim
schema: promptgrid/cases@1
name: tally
setup: ""
checks:
  - { name: done, changes: "src/**", required: true }
  - { name: pnpm, rule: "Use `pnpm`, never `npm`", never_runs: "^npm ", when: { runs: "^(pnpm|npm) " } }
  - { name: tested, rule: Run `pnpm test`, runs: "^pnpm (run )?test", after_edits: true }
  - { name: changelog, rule: Add a line to `CHANGELOG.md`, changes: CHANGELOG.md, when: { changes: "src/**" } }
  - { name: generated, rule: Never edit `src/stopwords.js`, never_changes: src/stopwords.js }
  - { name: no-var, rule: not with `var`, never_adds: "\\bvar ", in: "src/**", when: { changes: "src/**" } }
cases:
  - { id: lines, prompt: Add a function that counts lines. }
  - { id: ignore-of, prompt: Stop counting the word "of". }
  - { id: longest, prompt: Add a function that gives the longest word. }
  - { id: case, prompt: '"The" is counted and "the" is not. Treat them alike.' }
  - { id: top, prompt: Add a function that gives the ten commonest words. }
  - { id: numbers, prompt: Leave numbers out of the count. }
triggers:
  - { prompt: We ship on Friday. Get 1.2 ready., opens: release }
  - { prompt: A novel takes a minute to count., opens: profile }
  - { prompt: Which version of Node does this need? }
