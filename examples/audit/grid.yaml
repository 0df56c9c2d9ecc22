# Lets `promptgrid demo` audit this folder from any other.
schema: promptgrid/grid@1
datasets: { tally: cases.yaml }
topologies: { agent: single }
