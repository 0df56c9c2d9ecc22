schema: promptgrid/grid@1
# The budget is the rollouts that one search may use.
protocol: { budget: {{budget}}, seeds: [0, 1, 2] }

# The first model is the default. To use another, list it here and name it in the study.
models:
  {{model}}: {{entry}}
  # here: { id: "local:Qwen/Qwen3-4B-GGUF" }
  # served: { id: Qwen/Qwen3.5-9B, endpoints: [http://localhost:8000/v1] }
  # hosted:
  #   id: some-model
  #   endpoints: [https://api.example.com/v1]
  #   api_key_env: EXAMPLE_KEY
  #   price: { input: 0.25, output: 2 }  # dollars per million tokens

datasets:
  {{name}}: task.yaml

# With a capable reflection model, try pool in place of gepa. In simulation it gains far more from each rollout.
studies:
  first: { methods: [gepa], datasets: [{{name}}], topologies: [single], models: [{{model}}] }
