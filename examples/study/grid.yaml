# A small study, which `promptgrid demo` also runs. It names no model but the simulated one, so it cannot spend money.
schema: promptgrid/grid@1
protocol: { budget: 60, seeds: [0] }
studies:
  demo: { methods: [gepa, race, identity], datasets: [swe-mini], topologies: [single], models: [sim] }
