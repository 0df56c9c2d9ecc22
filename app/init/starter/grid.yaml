schema: promptgrid/grid@1

# The first model is the default. To use another, put it first, or name it with --model.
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

# For `promptgrid grid`, which runs a job with each of three seeds.
studies:
  first: { methods: [pool], datasets: [{{name}}], topologies: [single], models: [{{model}}] }
