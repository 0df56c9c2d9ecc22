schema: promptgrid/grid@1
# Small enough for two CPU cores. One rollout at a time lets llama.cpp reuse each prompt's prefix.
protocol: { budget: 120, seeds: [0], reflection_model: smollm3, concurrency: 1 }

models:
  smollm2:
    id: local:bartowski/SmolLM2-1.7B-Instruct-GGUF:Q4_0
    context_window: 4096
    sampling:
      search: { temperature: 0, max_tokens: 16 }
      evaluation: { max_tokens: 16 }
  smollm3:
    id: local:unsloth/SmolLM3-3B-GGUF:Q4_0
    context_window: 4096
    sampling:
      reflection: { temperature: 0.6, max_tokens: 384, thinking: false }

methods:
  gepa-10: { base: gepa, minibatch: 10 }
  pool-12: { base: pool, rounds: 4, reflections: 3 }
  demonstrations: { base: mipro, instructions: false, max_demonstrations: 8, trials: 2 }

datasets:
  banking77: task.yaml

studies:
  transfers: { methods: [gepa-10, demonstrations], datasets: [banking77], topologies: [single], models: [smollm2] }
  searches: { methods: [pool-12, race, gepa-10], datasets: [banking77], topologies: [single], models: [smollm2] }
